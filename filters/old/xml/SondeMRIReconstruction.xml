<ServerManagerConfiguration>
  <ProxyGroup name="filters">
    <SourceProxy name="SondeMRIReconstruction" label="Sonde MRI Reconstruction"
                 class="vtkSondeMRIReconstruction">
      <Documentation short_help="Turn k-space samples into an image."
                     long_help="Turn k-space samples on any trajectory into an image, by regularised least squares or by gridding.">
        The output has Image (complex), Magnitude and Phase (degrees). Several coils are combined by
        their Sensitivities, which Change Input connects, or else by the root sum of squares. The
        signal of Sonde Bloch Simulation comes back in the phantom's coordinates and scale, with a
        layer for each slice.
      </Documentation>
      <SondeFragment file="table_input" name="Input" label="Input" port="0"
                     help="A table with Kx, Ky, Kz and Signal, and perhaps Slice and Repetition." />
      <InputProperty name="Sensitivities" command="SetInputConnection" port_index="1"
                     null_on_empty="1">
        <ProxyGroupDomain name="groups">
          <Group name="sources" />
          <Group name="filters" />
        </ProxyGroupDomain>
        <DataTypeDomain name="input_type">
          <DataType value="vtkDataSet" />
          <DataType value="vtkCompositeDataSet" />
        </DataTypeDomain>
        <InputArrayDomain name="arrays" attribute_type="any" optional="1" />
        <Hints>
          <Optional />
        </Hints>
        <Documentation>An image of the coils' sensitivities, or none.</Documentation>
      </InputProperty>
      <StringVectorProperty name="SensitivitiesArray" label="Sensitivities Array"
                            command="SetSensitivitiesArray" number_of_elements="1"
                            default_values="Auto" panel_visibility="advanced">
        <Documentation>The name of an array with a real and an imaginary component for each coil.
        Auto takes Sensitivities, else Image, else the first.</Documentation>
      </StringVectorProperty>

      <IntVectorProperty name="Dimensions" command="SetDimensions" number_of_elements="3"
                         default_values="0 0 0">
        <Documentation>The image's points along each axis. 0 takes as many as the trajectory
        resolves.</Documentation>
      </IntVectorProperty>
      <DoubleVectorProperty name="FieldOfView" label="Field Of View" command="SetFieldOfView"
                            number_of_elements="3" default_values="0 0 0">
        <Documentation>The image's width along each axis. For k in 1/m, 0 takes the sequence's own,
        or else the one that the gaps between samples allow. For k in cycles it only labels the
        axes, and 0 counts in points.</Documentation>
      </DoubleVectorProperty>
      <DoubleVectorProperty name="Center" command="SetCenter" number_of_elements="3"
                            default_values="0 0 0">
        <Documentation>Where the middle point lies, which is number floor(n/2) of n. All zeros
        centre a simulated signal on its phantom.</Documentation>
      </DoubleVectorProperty>
      <IntVectorProperty name="TrajectoryUnit" label="Trajectory Unit" command="SetTrajectoryUnit"
                         number_of_elements="1" default_values="0">
        <EnumerationDomain name="enum">
          <Entry value="0" text="Auto" />
          <Entry value="1" text="CyclesPerFieldOfView" />
          <Entry value="2" text="PerMetre" />
        </EnumerationDomain>
        <Documentation>The unit of k. Auto takes the one that the table records; else PerMetre if
        it has a column Time, and CyclesPerFieldOfView if not.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="LengthUnit" label="Length Unit" command="SetLengthUnit"
                         number_of_elements="1" default_values="3">
        <EnumerationDomain name="enum">
          <Entry value="0" text="mm" />
          <Entry value="1" text="cm" />
          <Entry value="2" text="m" />
          <Entry value="3" text="Auto" />
        </EnumerationDomain>
        <Documentation>Of the coordinates, FieldOfView and Center, for k in 1/m. Auto takes the
        phantom's, or else mm.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="Slice" command="SetSlice" number_of_elements="1"
                         default_values="-1">
        <Documentation>The one slice to reconstruct; -1 stacks all of them.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="Repetition" command="SetRepetition" number_of_elements="1"
                         default_values="0">
        <Documentation>The repetition to reconstruct, from 0; -1 fits one image to all of
        them.</Documentation>
      </IntVectorProperty>
      <PropertyGroup label="Image (0 is automatic)">
        <Property name="Dimensions" />
        <Property name="FieldOfView" />
        <Property name="Center" />
        <Property name="TrajectoryUnit" />
        <Property name="LengthUnit" />
        <Property name="Slice" />
        <Property name="Repetition" />
      </PropertyGroup>

      <IntVectorProperty name="Method" command="SetMethod" number_of_elements="1"
                         default_values="0">
        <EnumerationDomain name="enum">
          <Entry value="0" text="LeastSquares" />
          <Entry value="1" text="Gridding" />
        </EnumerationDomain>
        <Documentation>LeastSquares fits the samples by conjugate gradients. Gridding is a quick
        look: one transform of the density-compensated samples.</Documentation>
      </IntVectorProperty>
      <SondeFragment file="number_if" name="Lambda" label="Lambda" default="0.001" property="Method"
                     value="0"
                     help="The weight of |image|^2 beside the misfit, as in BART's pics -w 1 -l2. It shrinks a fully sampled image by 1 + Lambda. Raise it for noisy data." />
      <IntVectorProperty name="Iterations" command="SetIterations" number_of_elements="1"
                         default_values="100">
        <IntRangeDomain name="range" min="1" />
        <Hints>
          <PropertyWidgetDecorator type="GenericDecorator" mode="visibility" property="Method"
                                   value="0" />
        </Hints>
        <Documentation>The most iterations. The field data IterationsUsed and Residual say how far
        they got.</Documentation>
      </IntVectorProperty>
      <SondeFragment file="number_if" name="Tolerance" label="Tolerance" default="1e-6"
                     property="Method" value="0"
                     help="The iterations stop once the residual of the normal equations has fallen to this share; 0 runs all." />
      <PropertyGroup label="Solver">
        <Property name="Method" />
        <Property name="Lambda" />
        <Property name="Iterations" />
        <Property name="Tolerance" />
      </PropertyGroup>
      <SondeFragment file="backend" />
      <Hints>
        <ShowInMenu category="Sonde" />
        <RepresentationType view="RenderView" type="Slice" />
      </Hints>
    </SourceProxy>
  </ProxyGroup>
</ServerManagerConfiguration>
