<ServerManagerConfiguration>
  <ProxyGroup name="filters">
    <SourceProxy name="SondeStokesProfile" label="Sonde Stokes Profile"
                 class="vtkSondeStokesProfile">
      <Documentation short_help="Plot the spectrum of one pixel, and its fit."
                     long_help="Plot the observed and the fitted Stokes profiles of one pixel.">
        Gives a table with Wavelength, I, Q, U and V and, with a fitted cube, FittedI, FittedQ,
        FittedU and FittedV.
      </Documentation>
      <SondeFragment file="input"
                     help="A Stokes cube." />
      <InputProperty name="Fitted" command="SetInputConnection" port_index="1" null_on_empty="1">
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
        <Documentation>Optional: the second output of its inversion.</Documentation>
      </InputProperty>
      <SondeFragment file="selector" name="Stokes" label="Stokes" default="Stokes" none="Auto"
                     help="The spectra: I, Q, U and V." />
      <DoubleVectorProperty name="Position" command="SetPosition" number_of_elements="3"
                            default_values="0 0 0">
        <BoundsDomain name="range" mode="normal" default_mode="mid">
          <RequiredProperties>
            <Property name="Input" function="Input" />
          </RequiredProperties>
        </BoundsDomain>
        <Documentation>The pixel nearest to this point is taken. With the pointer over a map,
        press P to pick one.</Documentation>
      </DoubleVectorProperty>
      <PropertyGroup label="Pixel" panel_widget="InteractiveHandle">
        <Property name="Position" function="WorldPosition" />
        <Property name="Input" function="Input" />
      </PropertyGroup>

      <Hints>
        <ShowInMenu category="Sonde" />
        <View type="XYChartView" />
        <Representation view="XYChartView" type="SondeSpectrumRepresentation" />
      </Hints>
    </SourceProxy>
  </ProxyGroup>
</ServerManagerConfiguration>
