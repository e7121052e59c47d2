<IntVectorProperty name="LengthUnit" label="Length Unit" command="SetLengthUnit"
                   number_of_elements="1" default_values="0">
  <EnumerationDomain name="enum">
    <Entry value="0" text="mm" />
    <Entry value="1" text="cm" />
    <Entry value="2" text="m" />
  </EnumerationDomain>
  <Documentation>The unit of the input's coordinates. The gradients vanish at its
  origin.</Documentation>
</IntVectorProperty>
<SondeFragment file="quantity" name="T1" label="T1" default="0"
               help="The longitudinal relaxation time in ms; 0 for none." />
<SondeFragment file="quantity" name="T2" label="T2" default="0"
               help="The transverse relaxation time in ms; 0 for none." />
<SondeFragment file="selector" name="InitialMagnetization" label="Initial Magnetization"
               default="InitialMagnetization" none="None"
               help="The magnetisation at the start, in units of the proton density: three components." />
<DoubleVectorProperty name="InitialMagnetization" label="Initial Magnetization"
                      command="SetInitialMagnetization" number_of_elements="3"
                      default_values="0 0 1">
  <Documentation>The magnetisation at the start, in units of the proton density. Used where no
  array is selected.</Documentation>
</DoubleVectorProperty>
<SondeFragment file="quantity" name="OffResonance" label="Off Resonance" default="0"
               help="The frequency offset in Hz; a positive one lowers the phase with time." />
<SondeFragment file="quantity" name="B1Scale" label="B1 Scale" default="1"
               help="The true RF amplitude over the waveform's." />
<PropertyGroup label="Spins (ms, Hz)">
  <Property name="LengthUnit" />
  <Property name="T1Array" />
  <Property name="T1" />
  <Property name="T2Array" />
  <Property name="T2" />
  <Property name="OffResonanceArray" />
  <Property name="OffResonance" />
  <Property name="B1ScaleArray" />
  <Property name="B1Scale" />
  <Property name="InitialMagnetizationArray" />
  <Property name="InitialMagnetization" />
</PropertyGroup>
