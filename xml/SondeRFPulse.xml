<ServerManagerConfiguration>
  <ProxyGroup name="sources">
    <SourceProxy name="SondeRFPulse" label="Sonde RF Pulse" class="vtkSondeRFPulse">
      <Documentation short_help="Make an MR pulse."
                     long_help="Make the waveform of a hard or sinc pulse, for Sonde Bloch Simulation.">
        The output is a table with a row for each interval of constant field: Time and Duration
        (ms), B1x and B1y (microtesla), and Gx, Gy and Gz (mT/m). A sinc pulse selects a slice along
        z and comes with its gradient; a hard pulse has none.
      </Documentation>
      <IntVectorProperty name="Shape" command="SetShape" number_of_elements="1" default_values="1">
        <EnumerationDomain name="enum">
          <Entry value="0" text="Hard" />
          <Entry value="1" text="Sinc" />
        </EnumerationDomain>
        <Documentation>Hard is constant and not selective. Sinc selects a slice.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="Use" command="SetUse" number_of_elements="1" default_values="1">
        <EnumerationDomain name="enum">
          <Entry value="0" text="Other" />
          <Entry value="1" text="Excitation" />
          <Entry value="2" text="Refocusing" />
        </EnumerationDomain>
        <Documentation>Goes into the column RFUse. Only an excitation is followed by a rephasing
        gradient.</Documentation>
      </IntVectorProperty>
      <SondeFragment file="number" name="FlipAngle" label="Flip Angle" default="90"
                     help="In degrees, at the centre of the slice." />
      <SondeFragment file="number" name="Phase" label="Phase" default="0"
                     help="In degrees. At 0, B1 lies along x and tips +z towards +y." />
      <SondeFragment file="number" name="PulseDuration" label="Pulse Duration" default="2"
                     help="The length of the RF in ms, without the gradient's ramps and rephaser." />
      <SondeFragment file="gamma" />
      <PropertyGroup label="Pulse (degrees, ms)">
        <Property name="Shape" />
        <Property name="Use" />
        <Property name="FlipAngle" />
        <Property name="Phase" />
        <Property name="PulseDuration" />
        <Property name="Gamma" />
      </PropertyGroup>

      <SondeFragment file="number_if" property="Shape" value="1" name="SliceThickness"
                     label="Slice Thickness" default="5"
                     help="In mm, at half height for a small flip angle." />
      <SondeFragment file="number_if" property="Shape" value="1" name="SlicePosition"
                     label="Slice Position" default="0" help="The z of the slice's centre, in mm." />
      <SondeFragment file="number_if" property="Shape" value="1" name="TimeBandwidth"
                     label="Time Bandwidth" default="4"
                     help="The sinc's zero crossings. More give a sharper slice, for more RF and gradient." />
      <SondeFragment file="number_if" property="Shape" value="1" name="Apodization"
                     label="Apodization" default="0.46"
                     help="The window: 0 for none, 0.46 for Hamming's and 0.5 for Hann's." />
      <SondeFragment file="number_if" property="Shape" value="1" name="RampTime" label="Ramp Time"
                     default="0.1" help="The time in ms that the gradient takes to rise; may be 0." />
      <SondeFragment file="number_if" property="Shape" value="1" name="RasterTime"
                     label="Raster Time" default="0.005"
                     help="The longest row, in ms." />
      <PropertyGroup label="Slice (mm, ms)">
        <Property name="SliceThickness" />
        <Property name="SlicePosition" />
        <Property name="TimeBandwidth" />
        <Property name="Apodization" />
        <Property name="RampTime" />
        <Property name="RasterTime" />
      </PropertyGroup>

      <Hints>
        <ShowInMenu category="Sonde" />
        <View type="XYChartView" />
        <Plotable />
      </Hints>
    </SourceProxy>
  </ProxyGroup>
</ServerManagerConfiguration>
