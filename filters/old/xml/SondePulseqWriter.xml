<ServerManagerConfiguration>
  <ProxyGroup name="writers">
    <PWriterProxy name="SondePulseqWriter" label="Sonde Pulseq Writer" class="vtkSondePulseqWriter"
                  file_name_method="SetFileName">
      <Documentation short_help="Write an MR sequence."
                     long_help="Write a waveform as a Pulseq sequence of version 1.5.">
        The waveform is put on the usual rasters with its areas kept. A gradient that does not start
        or end at zero gets a ramp of no net area.
      </Documentation>
      <InputProperty name="Input" command="SetInputConnection" panel_visibility="never">
        <DataTypeDomain name="input_type" composite_data_supported="0">
          <DataType value="vtkTable" />
        </DataTypeDomain>
        <Documentation>A waveform table.</Documentation>
      </InputProperty>
      <StringVectorProperty name="FileName" label="File Name" command="SetFileName"
                            number_of_elements="1" panel_visibility="never">
        <Documentation>The file to write.</Documentation>
      </StringVectorProperty>
      <SondeFragment file="number" name="SlewRate" label="Slew Rate" default="200"
                     help="The limit of the scanner in T/m/s. Added ramps keep to it, and a steeper gradient is refused." />
      <SondeFragment file="number" name="DeadTime" label="Dead Time" default="0"
                     help="The least time in ms before the first pulse or readout and after the last, which a delay makes up. Most scanners need 0.1." />
      <SondeFragment file="number" name="B0" label="B0" default="0"
                     help="The field in T that the sequence is meant for, as a definition in the file. 0 leaves it out." />
      <SondeFragment file="switch" name="ConjugatePhases" label="Conjugate Phases" default="1"
                     help="On, a rising phase in the file acts as a positive frequency offset, as Pulseq defines it. Switch it off only for KomaMRI: a scanner would mirror the slices." />
      <SondeFragment file="gamma" />
      <Hints>
        <Property name="Input" show="0" />
        <Property name="FileName" show="0" />
        <WriterFactory extensions="seq" file_description="Pulseq sequences" />
      </Hints>
    </PWriterProxy>
  </ProxyGroup>
</ServerManagerConfiguration>
