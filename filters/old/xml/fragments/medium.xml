<IntVectorProperty name="LengthUnit" label="Length Unit" command="SetLengthUnit"
                   number_of_elements="1" default_values="0">
  <EnumerationDomain name="enum">
    <Entry value="0" text="mm" />
    <Entry value="1" text="cm" />
    <Entry value="2" text="m" />
  </EnumerationDomain>
  <Documentation>The unit of the input's coordinates. The transducer keeps its own.</Documentation>
</IntVectorProperty>
<SondeFragment file="number" name="SoundSpeed" label="Sound Speed" default="0"
               help="In m/s; 0 takes the transducer's." />
<SondeFragment file="number" name="Attenuation" label="Attenuation" default="0"
               help="In dB/cm/MHz, one way. Soft tissue has about 0.5." />
<DoubleVectorProperty name="AttenuationExponent" label="Attenuation Exponent"
                      command="SetAttenuationExponent" number_of_elements="1" default_values="1"
                      panel_visibility="advanced">
  <Documentation>The loss grows with this power of the frequency in MHz.</Documentation>
</DoubleVectorProperty>
<PropertyGroup label="Medium (m/s, dB/cm/MHz)">
  <Property name="LengthUnit" />
  <Property name="SoundSpeed" />
  <Property name="Attenuation" />
  <Property name="AttenuationExponent" />
</PropertyGroup>
