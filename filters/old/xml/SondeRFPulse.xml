<ServerManagerConfiguration>
  <ProxyGroup name="sources">
    <SourceProxy name="SondeRFPulse" label="Sonde RF Pulse" class="vtkSondeRFPulse">
      <Documentation short_help="Make an MR pulse."
                     long_help="Make the waveform of a hard, sinc or SLR pulse, for Sonde Bloch Simulation.">
        The output is a table with a row for each interval of constant field: Time and Duration
        (ms), B1x and B1y (microtesla), and Gx, Gy and Gz (mT/m). Sinc and SLR pulses select slices along
        z and come with their gradient; a hard pulse has none.
      </Documentation>
      <IntVectorProperty name="Shape" command="SetShape" number_of_elements="1" default_values="1">
        <EnumerationDomain name="enum">
          <Entry value="0" text="Hard" />
          <Entry value="1" text="Sinc" />
          <Entry value="2" text="SLR" />
        </EnumerationDomain>
        <Documentation>Hard is constant and not selective. Sinc selects slices. SLR does so
        with a true profile at large flip angles too.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="Use" command="SetUse" number_of_elements="1" default_values="1">
        <EnumerationDomain name="enum">
          <Entry value="0" text="Other" />
          <Entry value="1" text="Excitation" />
          <Entry value="2" text="Refocusing" />
          <Entry value="3" text="Inversion" />
        </EnumerationDomain>
        <Documentation>Goes into the column RFUse, where an inversion is 0. Only an excitation is
        followed by a rephasing gradient. For SLR, it says which profile the ripples refer to. Set
        Flip Angle to suit it.</Documentation>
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

      <SondeFragment file="slices" />
      <SondeFragment file="number" name="TimeBandwidth" label="Time Bandwidth" default="4"
                     help="The duration times the bandwidth, which is a sinc's zero crossings. More give a sharper slice, for more RF and gradient." />
      <SondeFragment file="number_if" property="Shape" value="1" name="Apodization"
                     label="Apodization" default="0.46"
                     help="A sinc's window: 0 for none, 0.46 for Hamming's and 0.5 for Hann's." />
      <IntVectorProperty name="FilterType" label="Filter Type" command="SetFilterType"
                         number_of_elements="1" default_values="0">
        <EnumerationDomain name="enum">
          <Entry value="0" text="Auto" />
          <Entry value="1" text="LeastSquares" />
          <Entry value="2" text="Equiripple" />
          <Entry value="3" text="MinimumPhase" />
        </EnumerationDomain>
        <Hints>
          <PropertyWidgetDecorator type="GenericDecorator" mode="visibility" property="Shape"
                                   value="2" />
        </Hints>
        <Documentation>Auto takes LeastSquares to excite or refocus, and else MinimumPhase, which
        gives the sharpest slice but no linear phase.</Documentation>
      </IntVectorProperty>
      <SondeFragment file="number_if" property="Shape" value="2" name="PassRipple"
                     label="Pass Ripple" default="0.01"
                     help="The ripple allowed within the slice, as a share of the magnetisation." />
      <SondeFragment file="number_if" property="Shape" value="2" name="StopRipple"
                     label="Stop Ripple" default="0.01" help="The ripple allowed outside it." />
      <SondeFragment file="number" name="RampTime" label="Ramp Time" default="0.1"
                     help="The time in ms that the gradient takes to rise; may be 0." />
      <SondeFragment file="number" name="RasterTime" label="Raster Time" default="0.005"
                     help="The longest row, in ms." />
      <PropertyGroup label="Slices (mm, ms)">
        <Property name="Slices" />
        <Property name="SliceThickness" />
        <Property name="SliceSeparation" />
        <Property name="SlicePosition" />
        <Property name="Caipirinha" />
        <Property name="TimeBandwidth" />
        <Property name="Apodization" />
        <Property name="FilterType" />
        <Property name="PassRipple" />
        <Property name="StopRipple" />
        <Property name="RampTime" />
        <Property name="RasterTime" />
        <Hints>
          <PropertyWidgetDecorator type="GenericDecorator" mode="visibility" property="Shape"
                                   value="0" inverse="1" />
        </Hints>
      </PropertyGroup>

      <Hints>
        <ShowInMenu category="Sonde" />
        <View type="XYChartView" />
        <Representation view="XYChartView" type="SondeWaveformRepresentation" />
        <Plotable />
      </Hints>
    </SourceProxy>
  </ProxyGroup>
</ServerManagerConfiguration>
