<ServerManagerConfiguration>
  <ProxyGroup name="sources">
    <SourceProxy name="SondeRFShapeReader" label="Sonde RF Shape Reader"
                 class="vtkSondeRFShapeReader">
      <Documentation short_help="Read a scanner's RF shape."
                     long_help="Read a Siemens .pta or a Varian .RF shape as a waveform, for Sonde Bloch Simulation.">
        The output is a table with a row for each sample. The files hold neither times nor fields,
        so the properties give them.
      </Documentation>
      <StringVectorProperty name="FileName" label="File Name" command="SetFileName"
                            number_of_elements="1" animateable="0" panel_visibility="never">
        <FileListDomain name="files" />
        <Documentation>The .pta or .RF file.</Documentation>
      </StringVectorProperty>
      <SondeFragment file="number" name="PulseDuration" label="Pulse Duration" default="0"
                     help="In ms. 0 takes that of a file written by Sonde, or else 5.12." />
      <SondeFragment file="number" name="FlipAngle" label="Flip Angle" default="0"
                     help="In degrees, in the strongest slice. 0 takes that of a file written by Sonde, or else 180 for an adiabatic pulse and 90 for any other." />
      <SondeFragment file="number" name="PeakB1" label="Peak B1" default="0"
                     help="In microtesla. Unless it is 0, it sets the amplitude in place of Flip Angle." />
      <SondeFragment file="number" name="SliceGradient" label="Slice Gradient" default="0"
                     help="Gz during the pulse, in mT/m." />
      <SondeFragment file="gamma" />
      <Hints>
        <ReaderFactory extensions="pta RF rf" file_description="Siemens and Varian RF shapes" />
        <View type="XYChartView" />
        <Representation view="XYChartView" type="SondeWaveformRepresentation" />
        <Plotable />
      </Hints>
    </SourceProxy>
  </ProxyGroup>
</ServerManagerConfiguration>
