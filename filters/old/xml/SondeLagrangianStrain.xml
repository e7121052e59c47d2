<ServerManagerConfiguration>
  <ProxyGroup name="filters">
    <SourceProxy name="SondeLagrangianStrain" label="Sonde Lagrangian Strain" class="vtkSondeLagrangianStrain">
      <Documentation short_help="Follow tissue and accumulate its strain."
                     long_help="Follow points through a time series of displacements, and get their displacement and strain since the start, with the curves of their means.">
        The first output has the moved points. The second is a table of their means at every time
        step, for Plot Data. Step n of the input holds the motion that ends at step n, as the
        tracking filters give it.
      </Documentation>
      <SondeFragment file="input" help="A time series of displacements, such as either tracking filter gives." />
      <InputProperty name="Region" command="SetInputConnection" port_index="1" null_on_empty="1">
        <ProxyGroupDomain name="groups">
          <Group name="sources" />
          <Group name="filters" />
        </ProxyGroupDomain>
        <DataTypeDomain name="input_type">
          <DataType value="vtkDataSet" />
          <DataType value="vtkCompositeDataSet" />
        </DataTypeDomain>
        <Hints>
          <Optional />
        </Hints>
        <Documentation>Where the points start. Leave it empty to follow every sample of
        Input.</Documentation>
      </InputProperty>
      <OutputPort index="0" name="Points" />
      <OutputPort index="1" name="Curves" />

      <IntVectorProperty name="Seeding" label="Seeding" command="SetSeeding"
                         number_of_elements="1" default_values="0">
        <EnumerationDomain name="enum">
          <Entry value="0" text="Points" />
          <Entry value="1" text="Inside" />
        </EnumerationDomain>
        <Documentation>Points follows the region's own points. Inside follows the samples of Input
        that lie within its cells or closed lines, such as a Poly Line Source or a
        Box.</Documentation>
      </IntVectorProperty>
      <SondeFragment file="integer" name="StartFrame" label="Start Frame" default="0"
                     help="The time step at which the tissue counts as unstrained, such as the end of diastole." />
      <SondeFragment file="integer" name="FrameGap" label="Frame Gap" default="0"
                     help="The time steps that one displacement spans; the points move at every such step. 0 takes it from the tracking filter, or else 1." />
      <PropertyGroup label="Points">
        <Property name="Seeding" />
        <Property name="StartFrame" />
        <Property name="FrameGap" />
      </PropertyGroup>

      <SondeFragment file="strain" measure="1" />
      <SondeFragment file="backend" />

      <Hints>
        <ShowInMenu category="Sonde" />
        <View type="None" port="1" />
      </Hints>
    </SourceProxy>
  </ProxyGroup>
</ServerManagerConfiguration>
