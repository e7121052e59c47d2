<ServerManagerConfiguration>
  <ProxyGroup name="filters">
    <SourceProxy name="SondeEUVImage" label="Sonde EUV Image" class="vtkSondeEUVImage">
      <Documentation short_help="See a simulated corona as SDO/AIA would."
                     long_help="What SDO/AIA, or another EUV or X-ray imager, would record of a simulated corona, from any direction.">
        Integrates n(e) n(H) times each channel's temperature response along parallel rays. The
        output is an image in the plane normal to the line of sight, with AIA94, AIA131, AIA171,
        AIA193, AIA211, AIA304 and AIA335 (DN/s/pixel), WeightedTemperature (K), WeightedVelocity
        (km/s, positive away from the observer; if the input has a velocity) and Valid.
      </Documentation>
      <SondeFragment file="view" />
      <SondeFragment file="responses"
                     help="Another instrument: a table with logT, and for each channel a column in DN cm^5/s/pixel whose name ends in its wavelength in Angstrom. Leave it empty for AIA." />

      <StringVectorProperty name="Channels" command="SetChannels" number_of_elements="1"
                            default_values="">
        <Documentation>The channels to trace, by name or wavelength, such as 171 193; at most eight.
        Empty takes all.</Documentation>
      </StringVectorProperty>
      <SondeFragment file="number" name="MinimumTemperature" label="Minimum Temperature"
                     default="1e5"
                     help="Gas at or below this temperature in K is dark: the chromosphere is not optically thin." />
      <SondeFragment file="number" name="MaximumDensity" label="Maximum Density" default="1e-9"
                     help="Gas that is denser, in g/cm^3, is dark: it is the Sun's interior, which is hot too. 0 sets no limit." />
      <SondeFragment file="switch" name="Absorption" label="Absorption" default="0"
                     help="Cool hydrogen and helium absorb by photoionisation, so that filaments and the surface hide what lies behind them." />
      <PropertyGroup label="Emission (temperature in K)">
        <Property name="Channels" />
        <Property name="MinimumTemperature" />
        <Property name="MaximumDensity" />
        <Property name="Absorption" />
      </PropertyGroup>

      <StringVectorProperty name="WeightChannel" label="Weight Channel" command="SetWeightChannel"
                            number_of_elements="1" default_values="Auto">
        <Documentation>The channel whose light weights the mean temperature and velocity. Auto takes
        171, or else the first. None leaves both out, which is faster.</Documentation>
      </StringVectorProperty>
      <SondeFragment file="selector" name="Velocity" label="Velocity" default="Velocity" none="None"
                     help="The flow: three components in world axes. Without it there is no WeightedVelocity." />
      <SondeFragment file="number" name="VelocityScale" label="Velocity Scale" default="0"
                     help="km/s for each unit of the velocity: 1e-5 for cm/s. 0 takes what the input records, or else 1 if that is plausible." />
      <PropertyGroup label="Weighted means (to km/s)">
        <Property name="WeightChannel" />
        <Property name="VelocityArray" />
        <Property name="VelocityScale" />
      </PropertyGroup>

      <SondeFragment file="switch" name="InstrumentPixels" label="Instrument Pixels" default="0"
                     help="The image has the instrument's pixels, each an average over its area. Resolution then sets the field of view." />
      <SondeFragment file="number" name="PixelSize" label="Pixel Size" default="435"
                     help="The instrument's pixel in km on the Sun. AIA's 0.6 arcsec are 435 km." />
      <SondeFragment file="switch" name="Blur" label="Blur" default="0"
                     help="Applies a Gaussian point spread function." />
      <SondeFragment file="number_if" name="BlurSigma" label="Blur Sigma" default="0"
                     property="Blur" value="1"
                     help="The Gaussian's sigma in the instrument's pixels. 0 takes each AIA channel's own, or 1 for a table's." />
      <PropertyGroup label="Instrument (pixel in km)">
        <Property name="InstrumentPixels" />
        <Property name="PixelSize" />
        <Property name="Blur" />
        <Property name="BlurSigma" />
      </PropertyGroup>
      <SondeFragment file="backend" />

      <Hints>
        <ShowInMenu category="Sonde" />
        <RepresentationType view="RenderView" type="Surface" />
      </Hints>
    </SourceProxy>
  </ProxyGroup>
</ServerManagerConfiguration>
