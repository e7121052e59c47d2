<ServerManagerConfiguration>
  <ProxyGroup name="filters">
    <SourceProxy name="SondePulseEcho" label="Sonde Pulse Echo" class="vtkSondePulseEcho">
      <Documentation short_help="Simulate a transducer's channel data."
                     long_help="Simulate the RF that each element receives from point scatterers, or from an image of speckle.">
        The output is an image with the array RF: x is the time in microseconds, y the element and z
        the transmit. Sonde Beamformer takes it as it is.
      </Documentation>
      <SondeFragment file="input" help="Points that scatter, or an image to fill with scatterers." />
      <SondeFragment file="transducer" />
      <SondeFragment file="quantity" name="Reflectivity" label="Reflectivity" default="1"
                     help="The amplitude of a point's echo, or of an image's speckle." />
      <SondeFragment file="selector" name="Displacement" label="Displacement" default="Displacement"
                     none="None"
                     help="Moves an image's scatterers from where they were seeded, in the input's unit of length. Points stay where they are." />
      <SondeFragment file="number" name="DisplacementScale" label="Displacement Scale" default="1"
                     help="Multiplies the displacement; 0 gives the frame before the motion." />
      <SondeFragment file="number" name="ScattererDensity" label="Scatterer Density" default="10"
                     help="An image's scatterers for each resolution cell, which counts as 1 x 2 wavelengths, or 1 x 2 x 5 in a volume." />
      <IntVectorProperty name="Seed" command="SetSeed" number_of_elements="1" default_values="0">
        <Documentation>The same seed puts the same scatterers into an image of the same
        bounds.</Documentation>
      </IntVectorProperty>
      <PropertyGroup label="Scatterers">
        <Property name="ReflectivityArray" />
        <Property name="Reflectivity" />
        <Property name="DisplacementArray" />
        <Property name="DisplacementScale" />
        <Property name="ScattererDensity" />
        <Property name="Seed" />
      </PropertyGroup>
      <SondeFragment file="medium" />
      <SondeFragment file="transmits"
                     auto="Auto takes Transmit Delays if there are any, and else the transducer's one transmit."
                     count="0 gives 5 plane waves, a sector of 64 lines, or a line scan with one for each element (64 to 256)." />
      <SondeFragment file="number" name="SamplingFrequency" label="Sampling Frequency" default="0"
                     help="In MHz; 0 takes four times the transducer's frequency. Below twice the band's upper edge is an error." />
      <SondeFragment file="number" name="Duration" label="Duration" default="0"
                     help="Of the record, in microseconds; 0 records all echoes." />
      <PropertyGroup label="Record (MHz, microseconds)">
        <Property name="SamplingFrequency" />
        <Property name="Duration" />
      </PropertyGroup>
      <SondeFragment file="backend" />

      <Hints>
        <ShowInMenu category="Sonde" />
        <RepresentationType view="RenderView" type="Slice" />
      </Hints>
    </SourceProxy>
  </ProxyGroup>
</ServerManagerConfiguration>
