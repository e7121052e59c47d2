<ServerManagerConfiguration>
  <ProxyGroup name="sources">
    <SourceProxy name="SondeSliceTarget" label="Sonde Slice Target" class="vtkSondeSliceTarget">
      <Documentation short_help="Make the target of a pulse design."
                     long_help="Make the magnetisation wanted of a slice-selective pulse, for Sonde Pulse Design.">
        The output is a line of points along z, in mm, with the array Target.
      </Documentation>
      <IntVectorProperty name="Use" command="SetUse" number_of_elements="1" default_values="1">
        <EnumerationDomain name="enum">
          <Entry value="1" text="Excitation" />
          <Entry value="2" text="Refocusing" />
          <Entry value="3" text="Inversion" />
        </EnumerationDomain>
        <Documentation>An excitation tips the slices towards +y. An inversion turns them to -z, and
        refocusing does so about the x axis.</Documentation>
      </IntVectorProperty>
      <SondeFragment file="number_if" property="Use" value="1" name="FlipAngle" label="Flip Angle"
                     default="90" help="Of an excitation, in degrees." />
      <SondeFragment file="slices" />
      <SondeFragment file="number" name="EdgeSigma" label="Edge Sigma" default="0.16666666666666666"
                     help="The standard deviation in mm of the Gaussian that smooths the slices' edges." />
      <SondeFragment file="number" name="TransitionWidth" label="Transition Width" default="0"
                     help="The band at each edge, in mm, in which the magnetisation does not matter. A wider one gives less ripple. It is 0 in the array Weight." />
      <PropertyGroup label="Slices (degrees, mm)">
        <Property name="Use" />
        <Property name="FlipAngle" />
        <Property name="Slices" />
        <Property name="SliceThickness" />
        <Property name="SliceSeparation" />
        <Property name="SlicePosition" />
        <Property name="Caipirinha" />
        <Property name="EdgeSigma" />
        <Property name="TransitionWidth" />
      </PropertyGroup>
      <SondeFragment file="number" name="Length" label="Length" default="1000"
                     help="Of the line, in mm. The design does not care what the pulse does beyond it." />
      <SondeFragment file="integer" name="Points" label="Points" default="5001"
                     help="On the line, with both ends." />
      <PropertyGroup label="Line (mm)">
        <Property name="Length" />
        <Property name="Points" />
      </PropertyGroup>
      <Hints>
        <ShowInMenu category="Sonde" />
        <View type="XYChartView" />
        <Representation view="XYChartView" type="SondeTargetRepresentation" />
        <Plotable />
      </Hints>
    </SourceProxy>
  </ProxyGroup>
</ServerManagerConfiguration>
