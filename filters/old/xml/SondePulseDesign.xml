<ServerManagerConfiguration>
  <ProxyGroup name="filters">
    <SourceProxy name="SondePulseDesign" label="Sonde Pulse Design" class="vtkSondePulseDesign">
      <Documentation short_help="Design an RF pulse by optimal control."
                     long_help="Find the RF pulse that brings spins closest to a target, by optimal control.">
        Minimises the misfit to Target plus Alpha times the pulse's energy, with a trust-region
        Newton method on the full Bloch equation. The outputs are the waveform, the magnetisation
        that it gives, and the iterations. The field data PulseEnergy (microtesla squared times ms),
        PulsePeak (microtesla) and RMSE sum it up. An abort gives the best pulse so far.
      </Documentation>
      <SondeFragment file="input" help="An image with the target, as from Sonde Slice Target." />
      <SondeFragment file="waveform_input" help="The gradients, and the first guess of the RF." />
      <OutputPort index="0" name="Pulse" />
      <OutputPort index="1" name="Profile" />
      <OutputPort index="2" name="Iterations" />

      <SondeFragment file="selector" name="Target" label="Target" default="Target" none="Auto"
                     help="The magnetisation wanted after the last row, in units of the equilibrium: three components. Points with NaN are left out." />
      <SondeFragment file="quantity" name="Weight" label="Weight" default="1"
                     help="How much a point's misfit counts; 0 where it does not matter." />
      <IntVectorProperty name="Use" command="SetUse" number_of_elements="1" default_values="0">
        <EnumerationDomain name="enum">
          <Entry value="0" text="Auto" />
          <Entry value="1" text="Excitation" />
          <Entry value="2" text="Refocusing" />
          <Entry value="3" text="Inversion" />
        </EnumerationDomain>
        <Documentation>Goes into the column RFUse, where an inversion is 0. For Refocusing, the
        spins that the target inverts must also be turned about the x axis. Auto takes the use of
        Sonde Slice Target, or else Excitation.</Documentation>
      </IntVectorProperty>
      <PropertyGroup label="Target">
        <Property name="TargetArray" />
        <Property name="WeightArray" />
        <Property name="Weight" />
        <Property name="Use" />
      </PropertyGroup>

      <SondeFragment file="number" name="PulseDuration" label="Pulse Duration" default="0"
                     help="The length of the RF in ms, from where the first guess starts or else from the first row. 0 takes the guess's length, or without one the longest stretch of constant gradient." />
      <SondeFragment file="number" name="RasterTime" label="Raster Time" default="0"
                     help="Longer rows of RF are divided, in ms. 0 keeps the waveform's rows, unless one is longer than 1/32 of the pulse: those are cut into rows of 0.005." />
      <IntVectorProperty name="RFType" label="RF Type" command="SetRFType" number_of_elements="1"
                         default_values="0">
        <EnumerationDomain name="enum">
          <Entry value="0" text="Auto" />
          <Entry value="1" text="Real" />
          <Entry value="2" text="Complex" />
        </EnumerationDomain>
        <Documentation>Real keeps B1y at 0. Auto takes Complex if the first guess is complex or the
        target needs it.</Documentation>
      </IntVectorProperty>
      <SondeFragment file="number" name="PeakB1" label="Peak B1" default="0"
                     help="The limit of the RF's amplitude in microtesla, which no row of the result exceeds; 0 for none." />
      <SondeFragment file="number" name="Alpha" label="Alpha" default="1e-4"
                     help="The weight of the pulse's energy. A lower one gives a truer profile for more RF." />
      <SondeFragment file="number" name="ControlScale" label="Control Scale" default="5"
                     help="The unit, in microtesla, in which Alpha and the trust radius measure the RF." />
      <PropertyGroup label="Pulse (ms, microtesla)">
        <Property name="PulseDuration" />
        <Property name="RasterTime" />
        <Property name="RFType" />
        <Property name="PeakB1" />
        <Property name="Alpha" />
        <Property name="ControlScale" />
      </PropertyGroup>

      <SondeFragment file="number" name="OffResonanceRange" label="Off Resonance Range" default="0"
                     help="The pulse must work for errors in frequency of up to this many Hz, both ways." />
      <SondeFragment file="number" name="B1Range" label="B1 Range" default="0"
                     help="The pulse must work for errors in B1 of up to this share, both ways: 0.2 for 80 to 120 percent." />
      <SondeFragment file="integer" name="RangeSamples" label="Range Samples" default="3"
                     help="How many evenly spaced errors stand for each range that is not 0." />
      <PropertyGroup label="Robustness">
        <Property name="OffResonanceRange" />
        <Property name="B1Range" />
        <Property name="RangeSamples" />
      </PropertyGroup>

      <SondeFragment file="spins" />
      <SondeFragment file="integer" name="Iterations" label="Iterations" default="50"
                     help="The most Newton steps." />
      <SondeFragment file="number" name="Tolerance" label="Tolerance" default="1e-4"
                     help="The design ends when the gradient's norm has fallen to this share of its first value." />
      <PropertyGroup label="Stopping">
        <Property name="Iterations" />
        <Property name="Tolerance" />
      </PropertyGroup>
      <SondeFragment file="bloch_solver" precision="1" />
      <SondeFragment file="backend" />

      <Hints>
        <ShowInMenu category="Sonde" />
        <View type="XYChartView" port="0" />
        <Representation view="XYChartView" type="SondeWaveformRepresentation" port="0" />
        <View type="None" port="1" />
        <View type="None" port="2" />
        <Plotable />
      </Hints>
    </SourceProxy>
  </ProxyGroup>
</ServerManagerConfiguration>
