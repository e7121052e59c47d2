<ServerManagerConfiguration>
  <ProxyGroup name="filters">
    <SourceProxy name="SondeBlochSimulation" label="Sonde Bloch Simulation"
                 class="vtkSondeBlochSimulation">
      <Documentation short_help="Play an MR waveform on spins."
                     long_help="Play an MR waveform on spins, and get their magnetisation and the received signal.">
        Solves the Bloch equation with relaxation at every point of the input, exactly for each row
        of the waveform. A real B1 tips +z towards +y. The first output has Magnetization,
        Transverse, Phase (degrees) and Valid. The second has a row for each ADC sample: Time (ms),
        Kx, Ky, Kz (1/m), Signal (the sum of Mx + i My), Readout, Slice and Repetition.
      </Documentation>
      <SondeFragment file="input" help="The spins: an image, or any points." />
      <SondeFragment file="waveform_input" help="The sequence to play." />
      <OutputPort index="0" name="Spins" />
      <OutputPort index="1" name="KSpace" />

      <SondeFragment file="quantity" name="ProtonDensity" label="Proton Density" default="1"
                     help="The equilibrium magnetisation, in any unit." />
      <SondeFragment file="spins" />

      <IntVectorProperty name="SpinsPerVoxel" label="Spins Per Voxel" command="SetSpinsPerVoxel"
                         number_of_elements="3" default_values="1 1 1">
        <Documentation>How many spins fill each voxel of an image, along its three axes. The results
        are their mean. A spoiler needs more spins along its axis than it winds turns across the
        voxel.</Documentation>
      </IntVectorProperty>
      <SondeFragment file="selector" name="Velocity" label="Velocity" default="Velocity" none="None"
                     help="The spins move in straight lines at this velocity: three components." />
      <DoubleVectorProperty name="Velocity" command="SetVelocity" number_of_elements="3"
                            default_values="0 0 0">
        <Documentation>The spins' velocity. Used where no array is selected.</Documentation>
      </DoubleVectorProperty>
      <SondeFragment file="number" name="VelocityScale" label="Velocity Scale" default="1"
                     help="m/s for each unit of Velocity." />
      <PropertyGroup label="Voxels and flow (m/s)">
        <Property name="SpinsPerVoxel" />
        <Property name="VelocityArray" />
        <Property name="Velocity" />
        <Property name="VelocityScale" />
      </PropertyGroup>

      <SondeFragment file="selector" name="Sensitivities" label="Sensitivities"
                     default="Sensitivities" none="None"
                     help="The receive coils: a real and an imaginary component for each. Without them, one coil sees all spins alike." />
      <SondeFragment file="number" name="AddedNoise" label="Added Noise" default="0"
                     help="The standard deviation of Gaussian noise in each component of Signal." />
      <SondeFragment file="integer" name="Seed" label="Seed" default="0" help="Of the noise." />
      <PropertyGroup label="Receiver">
        <Property name="SensitivitiesArray" />
        <Property name="AddedNoise" />
        <Property name="Seed" />
      </PropertyGroup>

      <SondeFragment file="integer" name="AnimationSteps" label="Animation Steps" default="0"
                     help="Gives the spins this many time steps, in ms from the waveform's start to its end. With 0 they are shown at the end. The signal is always whole." />
      <DoubleVectorProperty name="TimestepValues" information_only="1" repeatable="1">
        <TimeStepsInformationHelper />
      </DoubleVectorProperty>
      <SondeFragment file="bloch_solver" precision="0" />
      <SondeFragment file="backend" />

      <Hints>
        <ShowInMenu category="Sonde" />
        <RepresentationType view="RenderView" type="Slice" port="0" />
        <View type="None" port="1" />
      </Hints>
    </SourceProxy>
  </ProxyGroup>
</ServerManagerConfiguration>
