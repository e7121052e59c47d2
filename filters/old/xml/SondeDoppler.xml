<ServerManagerConfiguration>
  <ProxyGroup name="filters">
    <SourceProxy name="SondeDoppler" label="Sonde Doppler" class="vtkSondeDoppler">
      <Documentation short_help="Listen to a flow with pulsed Doppler."
                     long_help="Carry scatterers through a flow and a range gate, and get the Doppler spectrogram with the mean and peak velocity.">
        The first output is the spectrogram: x is the time in seconds and y the velocity in m/s,
        positive towards the transducer. The second is a table with a row for each spectrum. All
        time steps of the input are used.
      </Documentation>
      <SondeFragment file="input" help="The flow: an image or any mesh, steady or with time steps." />
      <SondeFragment file="transducer" />
      <OutputPort index="0" name="Spectrogram" />
      <OutputPort index="1" name="Velocities" />

      <SondeFragment file="selector" name="Velocity" label="Velocity" default="Velocity" none="Auto"
                     help="Three components. There is no blood where they are all 0. With no array called Velocity, the only vectors are taken." />
      <SondeFragment file="number" name="VelocityScale" label="Velocity Scale" default="0"
                     help="The m/s in a unit of the velocity. 0 takes m/s, unless that gives speeds that no blood has." />
      <SondeFragment file="number" name="TimeScale" label="Time Scale" default="0"
                     help="The seconds in a unit of the input's time; 0 takes its field data TimeScale, or else 1 unless all times are whole numbers." />
      <PropertyGroup label="Flow">
        <Property name="VelocityArray" />
        <Property name="VelocityScale" />
        <Property name="TimeScale" />
      </PropertyGroup>
      <SondeFragment file="medium" />

      <DoubleVectorProperty name="Gate" command="SetGate" number_of_elements="3"
                            default_values="0 0 0">
        <Documentation>Its centre in mm, in the transducer's frame, so that it moves with the
        transducer. 0, 0, 0 takes the transducer's focus.</Documentation>
      </DoubleVectorProperty>
      <SondeFragment file="number" name="GateLength" label="Gate Length" default="1"
                     help="In mm along the beam. It adds to the pulse's own length." />
      <SondeFragment file="number" name="PRF" label="PRF" default="8"
                     help="The pulse repetition frequency in kHz. Shifts beyond half of it alias." />
      <SondeFragment file="number" name="DopplerAngle" label="Doppler Angle" default="0"
                     help="Between the beam and the flow, in degrees. Velocities are divided by its cosine, so at 0 they are the part along the beam." />
      <SondeFragment file="number" name="Baseline" label="Baseline" default="0"
                     help="The middle of the frequency axis, from -0.5 to 0.5 of the PRF." />
      <SondeFragment file="number" name="WallFilter" label="Wall Filter" default="0"
                     help="Shifts smaller than this many kHz are removed." />
      <PropertyGroup label="Gate (mm, kHz, degrees)">
        <Property name="Gate" />
        <Property name="GateLength" />
        <Property name="PRF" />
        <Property name="DopplerAngle" />
        <Property name="Baseline" />
        <Property name="WallFilter" />
      </PropertyGroup>

      <IntVectorProperty name="Pulses" command="SetPulses" number_of_elements="1"
                         default_values="128">
        <Documentation>In each spectrum, which has as many bins.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="Spectra" command="SetSpectra" number_of_elements="1"
                         default_values="0">
        <Documentation>0 takes 16 for a steady flow, and else as many as overlap by half, up to
        400.</Documentation>
      </IntVectorProperty>
      <DoubleVectorProperty name="TimeRange" label="Time Range" command="SetTimeRange"
                            number_of_elements="2" default_values="0 0">
        <Documentation>In seconds; 0, 0 takes all of the input's time steps.</Documentation>
      </DoubleVectorProperty>
      <IntVectorProperty name="Scatterers" command="SetScatterers" number_of_elements="1"
                         default_values="1000">
        <Documentation>That pass the gate during each spectrum. More make the velocities
        steadier.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="Seed" command="SetSeed" number_of_elements="1" default_values="0"
                         panel_visibility="advanced">
        <Documentation>Another seed gives other speckle.</Documentation>
      </IntVectorProperty>
      <SondeFragment file="number" name="DynamicRange" label="Dynamic Range" default="40"
                     help="PowerDB goes no lower than this many dB below the strongest bin." />
      <PropertyGroup label="Spectra (seconds)">
        <Property name="Pulses" />
        <Property name="Spectra" />
        <Property name="TimeRange" />
        <Property name="Scatterers" />
        <Property name="Seed" />
        <Property name="DynamicRange" />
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
