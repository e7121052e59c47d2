<ServerManagerConfiguration>
  <ProxyGroup name="filters">
    <SourceProxy name="SondeStokesImage" label="Sonde Stokes Image" class="vtkSondeStokesImage">
      <Documentation short_help="See a simulation as a spectropolarimeter would."
                     long_help="The Stokes spectra of a simulated photosphere in lines of Fe I, from any direction, by polarised transfer in LTE.">
        The first output is a Stokes cube in erg/s/cm^2/Hz/sr, which Sonde Stokes Inversion takes
        with no settings. The second holds the true FieldStrength, Inclination, Azimuth,
        DopplerVelocity, MagneticField, Temperature and Height at one optical depth, in the
        observer's frame, for comparison with the inversion.
      </Documentation>
      <SondeFragment file="view" />
      <OutputPort name="Spectra" index="0" />
      <OutputPort name="Truth" index="1" />

      <SondeFragment file="selector" name="Velocity" label="Velocity" default="Velocity" none="None"
                     help="The flow: three components in world axes. With None, or with no array called Velocity, the constant below holds everywhere." />
      <SondeFragment file="numbers" name="Velocity" label="Velocity" default="0 0 0" count="3"
                     help="The flow where no array is selected, before the scale is applied." />
      <SondeFragment file="number" name="VelocityScale" label="Velocity Scale" default="0"
                     help="km/s for each unit of the velocity: 1e-5 for cm/s. 0 takes what the input records, or else 1 if that is plausible." />
      <SondeFragment file="selector" name="MagneticField" label="Magnetic Field" default="MagneticField" none="None"
                     help="The magnetic field: three components in world axes. With None, or with no array called MagneticField, the constant below holds everywhere." />
      <SondeFragment file="numbers" name="MagneticField" label="Magnetic Field" default="0 0 0" count="3"
                     help="The magnetic field where no array is selected, before the scale is applied." />
      <SondeFragment file="number" name="MagneticFieldScale" label="Magnetic Field Scale" default="0"
                     help="G for each unit of the field: 1e4 for tesla, and 3.5449 for G over sqrt(4 pi). 0 takes what the input records, or else 1 if that is plausible." />
      <PropertyGroup label="Flow and field (to km/s and G)">
        <Property name="VelocityArray" />
        <Property name="Velocity" />
        <Property name="VelocityScale" />
        <Property name="MagneticFieldArray" />
        <Property name="MagneticField" />
        <Property name="MagneticFieldScale" />
      </PropertyGroup>

      <IntVectorProperty name="Lines" command="SetLines" number_of_elements="1" default_values="0">
        <EnumerationDomain name="enum">
          <Entry value="0" text="FeI6301+6302" />
          <Entry value="1" text="FeI6173" />
          <Entry value="2" text="FeI6301" />
          <Entry value="3" text="FeI6302" />
          <Entry value="-2" text="Custom" />
        </EnumerationDomain>
        <Documentation>The spectral lines. Custom takes any others of neutral iron.</Documentation>
      </IntVectorProperty>
      <DoubleVectorProperty name="CustomLines" label="Custom Lines" command="AddCustomLines"
                            clean_command="ClearCustomLines" repeat_command="1"
                            argument_is_array="1" number_of_elements="0"
                            number_of_elements_per_command="10">
        <Hints>
          <PropertyWidgetDecorator type="GenericDecorator" mode="visibility" property="Lines"
                                   value="-2" />
          <ShowComponentLabels>
            <ComponentLabel component="0" label="Wavelength" />
            <ComponentLabel component="1" label="J lower" />
            <ComponentLabel component="2" label="J upper" />
            <ComponentLabel component="3" label="g lower" />
            <ComponentLabel component="4" label="g upper" />
            <ComponentLabel component="5" label="log gf" />
            <ComponentLabel component="6" label="Excitation" />
            <ComponentLabel component="7" label="Sigma" />
            <ComponentLabel component="8" label="Alpha" />
            <ComponentLabel component="9" label="log Gamma" />
          </ShowComponentLabels>
        </Hints>
        <Documentation>A row for each line: its wavelength in Angstrom, in air; J and the Lande
        factor of its lower and upper level; log gf; the lower level's energy in eV; the cross
        section in Bohr radii squared and the velocity exponent of collisions with hydrogen; and
        log10 of the radiative damping in 1/s.</Documentation>
      </DoubleVectorProperty>
      <SondeFragment file="wavelengths" />
      <SondeFragment file="number" name="LogOpticalDepth" label="Log Optical Depth" default="-1"
                     help="Where the second output is taken: log10 of the continuum's optical depth along the ray, at the first line. The lines form between about -2 and -1." />
      <SondeFragment file="switch" name="SuppressHotEmission" label="Suppress Hot Emission" default="1"
                     help="LTE would let a thin chromosphere or corona shine. With this, gas in front of an optical depth of 0.03 is never brighter than the photosphere behind it." />
      <SondeFragment file="number" name="Refinement" label="Refinement" default="1"
                     help="Multiplies the number of steps within cells where the plasma changes fast." />
      <PropertyGroup label="Spectrum (Angstrom)">
        <Property name="Lines" />
        <Property name="CustomLines" />
        <Property name="Wavelengths" />
        <Property name="LogOpticalDepth" />
        <Property name="SuppressHotEmission" />
        <Property name="Refinement" />
      </PropertyGroup>

      <SondeFragment file="stokes_profile" zero="0 is a perfect spectrograph." />
      <SondeFragment file="number" name="BlurWidth" label="Blur Width" default="0"
                     help="The full width at half maximum of a Gaussian point spread function, in km on the Sun. 1 arcsec is 725 km. The second output stays sharp." />
      <SondeFragment file="number" name="AddedNoise" label="Added Noise" default="0"
                     help="The standard deviation of Gaussian noise in I, Q, U and V, in units of the quiet continuum." />
      <IntVectorProperty name="Seed" command="SetSeed" number_of_elements="1" default_values="0"
                         panel_visibility="advanced">
        <Documentation>Another seed gives other noise.</Documentation>
      </IntVectorProperty>
      <PropertyGroup label="Instrument (Angstrom, km)">
        <Property name="ProfileWidth" />
        <Property name="ProfileTable" />
        <Property name="ProfileStep" />
        <Property name="BlurWidth" />
        <Property name="AddedNoise" />
        <Property name="Seed" />
      </PropertyGroup>
      <SondeFragment file="backend" />

      <Hints>
        <ShowInMenu category="Sonde" />
        <RepresentationType view="RenderView" type="Slice" port="0" />
        <RepresentationType view="RenderView" type="Surface" port="1" />
        <View type="None" port="1" />
      </Hints>
    </SourceProxy>
  </ProxyGroup>
</ServerManagerConfiguration>
