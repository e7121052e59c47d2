<ServerManagerConfiguration>
  <ProxyGroup name="filters">
    <SourceProxy name="SondeStokesSynthesis" label="Sonde Stokes Synthesis"
                 class="vtkSondeStokesSynthesis">
      <Documentation short_help="Make Stokes spectra from an atmosphere."
                     long_help="Make the Stokes spectra that a spectropolarimeter records of a Milne-Eddington atmosphere.">
        Gives a Stokes cube: an image whose x and y are the sky and whose z coordinate indexes the
        field array Wavelength, with the point array Stokes (I, Q, U, V). The full Zeeman pattern
        and the magneto-optical terms are included. Sonde Stokes Inversion takes the cube with no
        settings.
      </Documentation>
      <SondeFragment file="input"
                     help="The atmosphere: one layer in x and y." />

      <IntVectorProperty name="Lines" command="SetLines" number_of_elements="1" default_values="0">
        <EnumerationDomain name="enum">
          <Entry value="0" text="FeI6301+6302" />
          <Entry value="1" text="FeI6173" />
          <Entry value="2" text="FeI6301" />
          <Entry value="3" text="FeI6302" />
          <Entry value="4" text="FeI5250" />
          <Entry value="5" text="FeI15648" />
          <Entry value="-2" text="Custom" />
        </EnumerationDomain>
        <Documentation>The spectral lines. Custom takes any others.</Documentation>
      </IntVectorProperty>
      <SondeFragment file="stokes_lines" />
      <SondeFragment file="wavelengths" />
      <DoubleVectorProperty name="Mu" command="SetMu" number_of_elements="1" default_values="1">
        <Documentation>The cosine of the angle between the line of sight and the
        vertical.</Documentation>
      </DoubleVectorProperty>
      <PropertyGroup label="Spectrum (Angstrom)">
        <Property name="Lines" />
        <Property name="CustomLines" />
        <Property name="Wavelengths" />
        <Property name="Mu" />
      </PropertyGroup>

      <SondeFragment file="quantity" name="FieldStrength" label="Field Strength" default="1000"
                     help="The strength of the magnetic field in G." />
      <SondeFragment file="quantity" name="Inclination" label="Inclination" default="45"
                     help="The angle in degrees between the field and +z, which points at the observer." />
      <SondeFragment file="quantity" name="Azimuth" label="Azimuth" default="0"
                     help="The direction of the field in the sky, in degrees from +x (which is +Q) towards +y." />
      <SondeFragment file="quantity" name="DopplerVelocity" label="Doppler Velocity" default="0"
                     help="The velocity along the line of sight in km/s; positive is redshift." />
      <PropertyGroup label="Field, flow (G, degrees, km/s)">
        <Property name="FieldStrengthArray" />
        <Property name="FieldStrength" />
        <Property name="InclinationArray" />
        <Property name="Inclination" />
        <Property name="AzimuthArray" />
        <Property name="Azimuth" />
        <Property name="DopplerVelocityArray" />
        <Property name="DopplerVelocity" />
      </PropertyGroup>

      <SondeFragment file="quantity" name="DopplerWidth" label="Doppler Width" default="0.03"
                     help="The half width at 1/e of the thermal profile, in Angstrom." />
      <SondeFragment file="quantity" name="LineOpacity" label="Line Opacity" default="10"
                     help="The opacity of the first line over that of the continuum." />
      <SondeFragment file="quantity" name="Damping" label="Damping" default="0.2"
                     help="The Lorentz half width, in Doppler widths." />
      <SondeFragment file="quantity" name="SourceConstant" label="Source Constant" default="0.2"
                     help="The source function at the surface." />
      <SondeFragment file="quantity" name="SourceGradient" label="Source Gradient" default="0.8"
                     help="The slope of the source function in optical depth. The continuum is SourceConstant + Mu SourceGradient." />
      <PropertyGroup label="Line formation (Angstrom)">
        <Property name="DopplerWidthArray" />
        <Property name="DopplerWidth" />
        <Property name="LineOpacityArray" />
        <Property name="LineOpacity" />
        <Property name="DampingArray" />
        <Property name="Damping" />
        <Property name="SourceConstantArray" />
        <Property name="SourceConstant" />
        <Property name="SourceGradientArray" />
        <Property name="SourceGradient" />
      </PropertyGroup>

      <DoubleVectorProperty name="AddedNoise" label="Added Noise" command="SetAddedNoise"
                            number_of_elements="1" default_values="0">
        <Documentation>The standard deviation of the Gaussian noise added to I, Q, U and V, in the
        unit of the source function. 0.001 is typical.</Documentation>
      </DoubleVectorProperty>
      <IntVectorProperty name="Seed" command="SetSeed" number_of_elements="1" default_values="0"
                         panel_visibility="advanced">
        <Documentation>Chooses the noise. A pixel has the same noise however the work is
        divided.</Documentation>
      </IntVectorProperty>
      <SondeFragment file="stokes_profile" zero="0 for none." />
      <SondeFragment file="quantity" name="FillingFactor" label="Filling Factor" default="1"
                     help="The share of a pixel that the atmosphere fills; the rest is stray light." />
      <DoubleVectorProperty name="StrayLightProfile" label="Stray Light Profile"
                            command="AddStrayLightProfile" clean_command="ClearStrayLightProfile"
                            repeat_command="1" number_of_elements="0"
                            number_of_elements_per_command="1" panel_visibility="advanced">
        <Documentation>The unpolarised stray light at each wavelength. If empty, it is the
        spectrum of the constants above, without field or flow.</Documentation>
      </DoubleVectorProperty>
      <SondeFragment file="quantity" name="WavelengthShift" label="Wavelength Shift" default="0"
                     help="How far the instrument moves the lines to the red, in Angstrom." />
      <DoubleVectorProperty name="VelocityZero" label="Velocity Zero" command="SetVelocityZero"
                            number_of_elements="1" default_values="0" panel_visibility="advanced">
        <Documentation>The velocity in km/s at which an atmosphere at rest
        appears.</Documentation>
      </DoubleVectorProperty>
      <PropertyGroup label="Instrument (Angstrom)">
        <Property name="AddedNoise" />
        <Property name="Seed" />
        <Property name="ProfileWidth" />
        <Property name="ProfileTable" />
        <Property name="ProfileStep" />
        <Property name="FillingFactorArray" />
        <Property name="FillingFactor" />
        <Property name="StrayLightProfile" />
        <Property name="WavelengthShiftArray" />
        <Property name="WavelengthShift" />
        <Property name="VelocityZero" />
      </PropertyGroup>

      <SondeFragment file="backend" />

      <Hints>
        <ShowInMenu category="Sonde" />
        <RepresentationType view="RenderView" type="Slice" />
      </Hints>
    </SourceProxy>
  </ProxyGroup>
</ServerManagerConfiguration>
