<ServerManagerConfiguration>
  <ProxyGroup name="sources">
    <SourceProxy name="SondePulseqReader" label="Sonde Pulseq Reader" class="vtkSondePulseqReader">
      <Documentation short_help="Read an MR sequence."
                     long_help="Read a Pulseq sequence of version 1.2 to 1.5, for Sonde Bloch Simulation.">
        The output is a table with a row for each interval of constant field: Time and Duration
        (ms), B1x and B1y (microtesla), Gx, Gy and Gz (mT/m), and the ADC's samples with their
        phase and readout.
      </Documentation>
      <StringVectorProperty name="FileName" label="File Name" command="SetFileName"
                            number_of_elements="1" animateable="0" panel_visibility="never">
        <FileListDomain name="files" />
        <Documentation>The .seq file.</Documentation>
      </StringVectorProperty>
      <SondeFragment file="number" name="B0" label="B0" default="3"
                     help="The scanner's field in T. It matters only for offsets in ppm, such as a fat saturation's." />
      <SondeFragment file="switch" name="ConjugatePhases" label="Conjugate Phases" default="1"
                     help="On, a rising phase acts as a positive frequency offset, as Pulseq defines it. Switch it off only to compare with KomaMRI, which keeps the phases' sign but not the offsets'." />
      <SondeFragment file="gamma" />
      <Hints>
        <ReaderFactory extensions="seq" file_description="Pulseq sequences" />
        <View type="XYChartView" />
        <Representation view="XYChartView" type="SondeWaveformRepresentation" />
        <Plotable />
      </Hints>
    </SourceProxy>
  </ProxyGroup>
</ServerManagerConfiguration>
