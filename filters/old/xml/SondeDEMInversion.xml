<ServerManagerConfiguration>
  <ProxyGroup name="filters">
    <SourceProxy name="SondeDEMInversion" label="Sonde DEM Inversion" class="vtkSondeDEMInversion">
      <Documentation short_help="Find the corona's temperatures from AIA images."
                     long_help="The differential emission measure of each pixel, from SDO/AIA's six coronal channels.">
        Fits a smooth DEM that is nowhere negative. The first output has EmissionMeasure (cm^-5),
        MeanLogT, WidthLogT, ChiSquared and Valid. The second is the cube DEM, in cm^-5 for each
        unit of log10 T, with log10 T as its z.
      </Documentation>
      <SondeFragment file="input" help="An image with the six channels, from Sonde FITS Reader or Sonde EUV Image." />
      <SondeFragment file="responses"
                     help="Another calibration: a table with logT, and for each channel a column in DN cm^5/s/pixel whose name ends in its wavelength in Angstrom. Leave it empty for the built-in one." />
      <OutputPort name="Maps" index="0" />
      <OutputPort name="DEM" index="1" />

      <SondeFragment file="dem_channel" band="94" />
      <SondeFragment file="dem_channel" band="131" />
      <SondeFragment file="dem_channel" band="171" />
      <SondeFragment file="dem_channel" band="193" />
      <SondeFragment file="dem_channel" band="211" />
      <SondeFragment file="dem_channel" band="335" />
      <PropertyGroup label="Channels">
        <Property name="AIA94Array" />
        <Property name="AIA131Array" />
        <Property name="AIA171Array" />
        <Property name="AIA193Array" />
        <Property name="AIA211Array" />
        <Property name="AIA335Array" />
      </PropertyGroup>

      <IntVectorProperty name="InputUnit" label="Input Unit" command="SetInputUnit" number_of_elements="1"
                         default_values="0">
        <EnumerationDomain name="enum">
          <Entry value="0" text="DNPerSecond" />
          <Entry value="1" text="DN" />
        </EnumerationDomain>
        <Documentation>The images' unit. Sonde FITS Reader gives DN/s. Images in DN are divided by
        the exposures.</Documentation>
      </IntVectorProperty>
      <SondeFragment file="numbers" name="Exposures" label="Exposures" default="0 0 0 0 0 0" count="6"
                     help="Seconds, for 94, 131, 171, 193, 211 and 335. 0 takes what the reader recorded, or else AIA's usual 2.0 or 2.9." />
      <SondeFragment file="numbers" name="Degradation" label="Degradation" default="0 0 0 0 0 0" count="6"
                     help="Each channel's sensitivity at the time of the images, over that at launch, for 94, 131, 171, 193, 211 and 335. 0 takes the AIA team's factor for the files' date, and 1 for simulated images." />
      <SondeFragment file="switch" name="AlreadyCorrected" label="Already Corrected" default="0"
                     help="The images have been divided by the degradation, as by aiapy.calibrate.correct_degradation, which leaves no mark in the header." />
      <SondeFragment file="number" name="SystematicError" label="Systematic Error" default="0.03"
                     help="A share of the intensity that is added in quadrature to the photon and read noise." />
      <SondeFragment file="number" name="PixelsAveraged" label="Pixels Averaged" default="0"
                     help="How many of the camera's pixels were averaged into one: 16 for a disc of 1024 x 1024. It lowers the modelled noise. 0 takes it from the files' CDELT, and is 1 for simulated images." />
      <PropertyGroup label="Instrument (94 to 335)">
        <Property name="InputUnit" />
        <Property name="Exposures" />
        <Property name="Degradation" />
        <Property name="AlreadyCorrected" />
        <Property name="SystematicError" />
        <Property name="PixelsAveraged" />
      </PropertyGroup>

      <SondeFragment file="numbers" name="TemperatureRange" label="Temperature Range" default="5.5 7.5" count="2"
                     help="The DEM is 0 outside this range of log10 K." />
      <SondeFragment file="number" name="Regularization" label="Regularization" default="1"
                     help="Larger values give smoother DEMs that fit the images less closely." />
      <SondeFragment file="switch" name="ComputeDEM" label="Compute DEM" default="1"
                     help="Fills the second output. The cube takes 4 bytes for each pixel and bin." />
      <IntVectorProperty name="TemperatureBins" label="Temperature Bins" command="SetTemperatureBins"
                         number_of_elements="1" default_values="40">
        <IntRangeDomain name="range" min="1" />
        <Documentation>The cube's planes: equal parts of the range. The maps do not depend on
        it.</Documentation>
      </IntVectorProperty>
      <PropertyGroup label="Solution (log10 K)">
        <Property name="TemperatureRange" />
        <Property name="Regularization" />
        <Property name="ComputeDEM" />
        <Property name="TemperatureBins" />
      </PropertyGroup>
      <PropertyGroup label="Errors">
        <Property name="AIA94ErrorArray" />
        <Property name="AIA131ErrorArray" />
        <Property name="AIA171ErrorArray" />
        <Property name="AIA193ErrorArray" />
        <Property name="AIA211ErrorArray" />
        <Property name="AIA335ErrorArray" />
      </PropertyGroup>
      <SondeFragment file="backend" />

      <Hints>
        <ShowInMenu category="Sonde" />
        <RepresentationType view="RenderView" type="Surface" port="0" />
        <RepresentationType view="RenderView" type="Slice" port="1" />
        <View type="None" port="1" />
      </Hints>
    </SourceProxy>
  </ProxyGroup>
</ServerManagerConfiguration>
