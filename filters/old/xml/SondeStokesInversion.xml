<ServerManagerConfiguration>
  <ProxyGroup name="filters">
    <SourceProxy name="SondeStokesInversion" label="Sonde Stokes Inversion"
                 class="vtkSondeStokesInversion">
      <Documentation short_help="Find the magnetic field from Stokes spectra."
                     long_help="Find the magnetic field and the flow by fitting a Milne-Eddington atmosphere to each spectrum.">
        Needs no first guess. The first output has FieldStrength (G), Inclination and Azimuth
        (degrees; the azimuth is known only modulo 180), DopplerVelocity (km/s), DopplerWidth
        (Angstrom), LineOpacity, Damping, SourceConstant and SourceGradient, the error of each,
        MagneticField, ChiSquared and Valid. The second is the fitted cube.
      </Documentation>
      <SondeFragment file="input"
                     help="A Stokes cube." />
      <InputProperty name="Maps" command="SetInputConnection" port_index="1" null_on_empty="1">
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
        <Documentation>Optional: one layer with the pixels of the cube. Its atmosphere arrays,
        such as those of an earlier inversion, are the first guess. It may also hold the mask and
        the wavelength shift.</Documentation>
      </InputProperty>
      <OutputPort index="0" name="Atmosphere" />
      <OutputPort index="1" name="FittedCube" />

      <SondeFragment file="selector" name="Stokes" label="Stokes" default="Stokes" none="Auto"
                     help="The spectra: I, Q, U and V." />
      <IntVectorProperty name="Lines" command="SetLines" number_of_elements="1"
                         default_values="-1">
        <EnumerationDomain name="enum">
          <Entry value="-1" text="Auto" />
          <Entry value="0" text="FeI6301+6302" />
          <Entry value="1" text="FeI6173" />
          <Entry value="2" text="FeI6301" />
          <Entry value="3" text="FeI6302" />
          <Entry value="4" text="FeI5250" />
          <Entry value="5" text="FeI15648" />
          <Entry value="-2" text="Custom" />
        </EnumerationDomain>
        <Documentation>The spectral lines. Auto takes those that the cube records, or else the
        preset that its wavelengths cover.</Documentation>
      </IntVectorProperty>
      <SondeFragment file="stokes_lines" />
      <DoubleVectorProperty name="Wavelengths" command="AddWavelengths"
                            clean_command="ClearWavelengths" repeat_command="1"
                            number_of_elements="0" number_of_elements_per_command="1"
                            panel_visibility="advanced">
        <Documentation>In Angstrom, in air. If empty, the field array Wavelength is
        used.</Documentation>
      </DoubleVectorProperty>
      <DoubleVectorProperty name="Mu" command="SetMu" number_of_elements="1" default_values="0">
        <Documentation>The cosine of the angle between the line of sight and the vertical. It only
        scales SourceGradient. 0 takes what the cube records, else 1.</Documentation>
      </DoubleVectorProperty>
      <IntVectorProperty name="Normalize" command="SetNormalize" number_of_elements="1"
                         default_values="0">
        <EnumerationDomain name="enum">
          <Entry value="0" text="Auto" />
          <Entry value="1" text="Off" />
          <Entry value="2" text="On" />
        </EnumerationDomain>
        <Documentation>Whether the cube is divided by its quiet continuum. Auto does so unless
        that lies between 0.05 and 5 already.</Documentation>
      </IntVectorProperty>
      <DoubleVectorProperty name="QuietContinuum" label="Quiet Continuum"
                            command="SetQuietContinuum" number_of_elements="1" default_values="0"
                            panel_visibility="advanced">
        <Documentation>The intensity to divide by. 0 takes the median continuum outside spots and
        sky.</Documentation>
      </DoubleVectorProperty>
      <DoubleVectorProperty name="MinimumIntensity" label="Minimum Intensity"
                            command="SetMinimumIntensity" number_of_elements="1"
                            default_values="0.02" panel_visibility="advanced">
        <Documentation>A pixel whose I is nowhere above this, in continuum units, is off the limb
        and not fitted.</Documentation>
      </DoubleVectorProperty>
      <SondeFragment file="selector" name="Mask" label="Mask" default="Mask" none="None"
                     help="Pixels where this array is 0 are skipped. It may lie in Maps or in the cube." />
      <PropertyGroup label="Spectra">
        <Property name="StokesArray" />
        <Property name="Lines" />
        <Property name="CustomLines" />
        <Property name="Wavelengths" />
        <Property name="Mu" />
        <Property name="Normalize" />
        <Property name="QuietContinuum" />
        <Property name="MinimumIntensity" />
        <Property name="MaskArray" />
      </PropertyGroup>

      <DoubleVectorProperty name="Noise" command="SetNoise" number_of_elements="4"
                            default_values="0 0 0 0">
        <Hints>
          <ShowComponentLabels>
            <ComponentLabel component="0" label="I" />
            <ComponentLabel component="1" label="Q" />
            <ComponentLabel component="2" label="U" />
            <ComponentLabel component="3" label="V" />
          </ShowComponentLabels>
        </Hints>
        <Documentation>The standard deviation of I, Q, U and V, in continuum units. It weights the
        fit and scales ChiSquared and the errors. 0 takes what the cube records, else
        0.001.</Documentation>
      </DoubleVectorProperty>
      <DoubleVectorProperty name="Weights" command="SetWeights" number_of_elements="4"
                            default_values="1 1 1 1" panel_visibility="advanced">
        <Hints>
          <ShowComponentLabels>
            <ComponentLabel component="0" label="I" />
            <ComponentLabel component="1" label="Q" />
            <ComponentLabel component="2" label="U" />
            <ComponentLabel component="3" label="V" />
          </ShowComponentLabels>
        </Hints>
        <Documentation>Factors on the residuals of I, Q, U and V; they are squared with them. 0
        leaves one out.</Documentation>
      </DoubleVectorProperty>
      <DoubleVectorProperty name="WeightedRanges" label="Weighted Ranges"
                            command="AddWeightedRanges" clean_command="ClearWeightedRanges"
                            repeat_command="1" number_of_elements="0"
                            number_of_elements_per_command="6" panel_visibility="advanced">
        <Hints>
          <ShowComponentLabels>
            <ComponentLabel component="0" label="From" />
            <ComponentLabel component="1" label="To" />
            <ComponentLabel component="2" label="I" />
            <ComponentLabel component="3" label="Q" />
            <ComponentLabel component="4" label="U" />
            <ComponentLabel component="5" label="V" />
          </ShowComponentLabels>
        </Hints>
        <Documentation>Further factors. A row has two wavelengths in Angstrom, and the factors of I,
        Q, U and V between them. Zeros mask a telluric line.</Documentation>
      </DoubleVectorProperty>
      <PropertyGroup label="Noise (continuum units)">
        <Property name="Noise" />
        <Property name="Weights" />
        <Property name="WeightedRanges" />
      </PropertyGroup>

      <SondeFragment file="stokes_profile" zero="0 takes what the cube records, else none." />
      <IntVectorProperty name="StrayLight" label="Stray Light" command="SetStrayLight"
                         number_of_elements="1" default_values="0">
        <EnumerationDomain name="enum">
          <Entry value="0" text="Auto" />
          <Entry value="1" text="None" />
          <Entry value="2" text="QuietSun" />
        </EnumerationDomain>
        <Documentation>With stray light, FillingFactor is fitted too. Auto takes
        StrayLightProfile, or else what the cube records, or else none. QuietSun takes the mean of
        the bright, unpolarised pixels.</Documentation>
      </IntVectorProperty>
      <DoubleVectorProperty name="StrayLightProfile" label="Stray Light Profile"
                            command="AddStrayLightProfile" clean_command="ClearStrayLightProfile"
                            repeat_command="1" number_of_elements="0"
                            number_of_elements_per_command="1" panel_visibility="advanced">
        <Documentation>The unpolarised stray light at each wavelength, in the unit of the
        cube.</Documentation>
      </DoubleVectorProperty>
      <IntVectorProperty name="VelocityReference" label="Velocity Reference"
                         command="SetVelocityReference" number_of_elements="1" default_values="2">
        <EnumerationDomain name="enum">
          <Entry value="2" text="Auto" />
          <Entry value="0" text="Wavelengths" />
          <Entry value="1" text="QuietSun" />
        </EnumerationDomain>
        <Documentation>Auto takes the quiet Sun where the reader has measured it, as Hinode's does,
        and otherwise the wavelengths. What is at rest: the wavelength scale as it stands, or the mean profile of
        the quiet Sun.</Documentation>
      </IntVectorProperty>
      <DoubleVectorProperty name="VelocityZero" label="Velocity Zero" command="SetVelocityZero"
                            number_of_elements="1" default_values="0" panel_visibility="advanced">
        <Documentation>Is subtracted from the velocities, in km/s. With the reference Wavelengths,
        0 takes what the cube records.</Documentation>
      </DoubleVectorProperty>
      <SondeFragment file="selector" name="WavelengthShift" label="Wavelength Shift" default="WavelengthShift" none="None"
                     help="How far the instrument moves the lines of each pixel to the red, in Angstrom: a cavity map. It may lie in Maps or in the cube." />
      <DoubleVectorProperty name="WavelengthShift" label="Wavelength Shift"
                            command="SetWavelengthShift" number_of_elements="1" default_values="0"
                            panel_visibility="advanced">
        <Documentation>The shift in Angstrom where no array is selected. 0 takes what the cube
        records.</Documentation>
      </DoubleVectorProperty>
      <IntVectorProperty name="UseRecordedInstrument" label="Use Recorded Instrument"
                         command="SetUseRecordedInstrument" number_of_elements="1"
                         default_values="1" panel_visibility="advanced">
        <BooleanDomain name="bool" />
        <Documentation>Off ignores the profile, stray light, constant shift and velocity zero that
        the cube records. This shows the bias from neglecting them.</Documentation>
      </IntVectorProperty>
      <PropertyGroup label="Instrument (Angstrom, km/s)">
        <Property name="ProfileWidth" />
        <Property name="ProfileTable" />
        <Property name="ProfileStep" />
        <Property name="StrayLight" />
        <Property name="StrayLightProfile" />
        <Property name="VelocityReference" />
        <Property name="VelocityZero" />
        <Property name="WavelengthShiftArray" />
        <Property name="WavelengthShift" />
        <Property name="UseRecordedInstrument" />
      </PropertyGroup>

      <IntVectorProperty name="Method" command="SetMethod" number_of_elements="1"
                         default_values="0">
        <EnumerationDomain name="enum">
          <Entry value="0" text="Hybrid" />
          <Entry value="1" text="LevenbergMarquardt" />
          <Entry value="2" text="Genetic" />
        </EnumerationDomain>
        <Documentation>Hybrid descends from a physical first guess, and tries further starts where
        the fit stays poor. LevenbergMarquardt makes only the first descent. Genetic evolves a
        population without derivatives; it is hundreds of times slower and less
        precise.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="Iterations" command="SetIterations" number_of_elements="1"
                         default_values="60" panel_visibility="advanced">
        <Hints>
          <PropertyWidgetDecorator type="GenericDecorator" mode="visibility"
                                   property="Method" value="2" inverse="1" />
        </Hints>
        <Documentation>The most steps in one descent.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="Starts" command="SetStarts" number_of_elements="1"
                         default_values="24" panel_visibility="advanced">
        <Hints>
          <PropertyWidgetDecorator type="GenericDecorator" mode="visibility"
                                   property="Method" value="0" />
        </Hints>
        <Documentation>The most starts for one pixel.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="Generations" command="SetGenerations" number_of_elements="1"
                         default_values="120">
        <Hints>
          <PropertyWidgetDecorator type="GenericDecorator" mode="visibility"
                                   property="Method" value="2" />
        </Hints>
        <Documentation>Of the population of 64 models.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="Seed" command="SetSeed" number_of_elements="1" default_values="0"
                         panel_visibility="advanced">
        <Documentation>Chooses the random starts. The result does not depend on how the work is
        divided.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="ComputeErrors" label="Compute Errors" command="SetComputeErrors"
                         number_of_elements="1" default_values="1">
        <BooleanDomain name="bool" />
        <Documentation>Adds the one-sigma error of each parameter, from the
        covariance.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="ComputeFittedCube" label="Compute Fitted Cube"
                         command="SetComputeFittedCube" number_of_elements="1" default_values="1">
        <BooleanDomain name="bool" />
        <Documentation>Fills the second output, which takes as much memory as the
        input.</Documentation>
      </IntVectorProperty>
      <PropertyGroup label="Fit">
        <Property name="Method" />
        <Property name="Iterations" />
        <Property name="Starts" />
        <Property name="Generations" />
        <Property name="Seed" />
        <Property name="ComputeErrors" />
        <Property name="ComputeFittedCube" />
      </PropertyGroup>

      <SondeFragment file="bounds" name="FieldStrength" label="Field Strength" default="0 8000" unit="G" />
      <SondeFragment file="bounds" name="Inclination" label="Inclination" default="0 180" unit="degrees" />
      <SondeFragment file="bounds" name="Azimuth" label="Azimuth" default="0 180" unit="degrees" />
      <SondeFragment file="bounds" name="DopplerVelocity" label="Doppler Velocity" default="-20 20" unit="km/s" />
      <SondeFragment file="bounds" name="DopplerWidth" label="Doppler Width" default="0.005 0.5" unit="Angstrom" />
      <SondeFragment file="bounds" name="LineOpacity" label="Line Opacity" default="0.05 10000" unit="units of the continuum opacity" />
      <SondeFragment file="bounds" name="Damping" label="Damping" default="0 10" unit="Doppler widths" />
      <SondeFragment file="bounds" name="SourceConstant" label="Source Constant" default="0 1e9" unit="continuum units" />
      <SondeFragment file="bounds" name="SourceGradient" label="Source Gradient" default="-1e9 1e9" unit="continuum units" />
      <SondeFragment file="bounds" name="FillingFactor" label="Filling Factor" default="0 1" unit="shares of a pixel" />
      <StringVectorProperty name="FixedParameters" label="Fixed Parameters"
                            command="AddFixedParameters" clean_command="ClearFixedParameters"
                            repeat_command="1" number_of_elements="0"
                            number_of_elements_per_command="1" panel_visibility="advanced">
        <Documentation>The names of parameters that are held at their values in Maps, such as
        DopplerWidth.</Documentation>
      </StringVectorProperty>
      <PropertyGroup label="Bounds" panel_visibility="advanced">
        <Property name="FieldStrengthBounds" />
        <Property name="InclinationBounds" />
        <Property name="AzimuthBounds" />
        <Property name="DopplerVelocityBounds" />
        <Property name="DopplerWidthBounds" />
        <Property name="LineOpacityBounds" />
        <Property name="DampingBounds" />
        <Property name="SourceConstantBounds" />
        <Property name="SourceGradientBounds" />
        <Property name="FillingFactorBounds" />
        <Property name="FixedParameters" />
      </PropertyGroup>

      <SondeFragment file="backend" />

      <Hints>
        <ShowInMenu category="Sonde" />
        <RepresentationType view="RenderView" type="Slice" port="0" />
        <View type="None" port="1" />
      </Hints>
    </SourceProxy>
  </ProxyGroup>
</ServerManagerConfiguration>
