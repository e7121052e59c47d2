<ServerManagerConfiguration>
  <ProxyGroup name="sources">
    <SourceProxy name="SondeMURaMReader" label="Sonde MURaM Reader" class="vtkSondeMURaMReader">
      <Documentation short_help="Read MURaM snapshots."
                     long_help="Read a MURaM snapshot from its header, or a list of headers as a time series.">
        Gives Temperature (K), Density (g/cm^3), Velocity (km/s) and MagneticField (G), as far as
        their files lie beside the header. Coordinates are in cm and the time in seconds. The axes
        are MURaM's own, so the vertical is x: set VerticalAxis to X in the imaging stages.
      </Documentation>
      <StringVectorProperty name="FileName" label="File Name" command="AddFileName"
                            clean_command="ClearFileNames" repeat_command="1"
                            number_of_elements="0" animateable="0" panel_visibility="never">
        <FileListDomain name="files" />
        <Documentation>One Header.NNNNNN or many, in any order: their times sort
        them.</Documentation>
      </StringVectorProperty>
      <SondeFragment file="switch" name="ReadVelocity" label="Read Velocity" default="1"
                     help="Reads result_prim_1 to 3, if they are there." />
      <SondeFragment file="switch" name="ReadMagneticField" label="Read Magnetic Field" default="1"
                     help="Reads result_prim_5 to 7, if they are there." />
      <DoubleVectorProperty name="TimestepValues" information_only="1" repeatable="1">
        <TimeStepsInformationHelper />
        <Documentation>The times of the steps, in seconds.</Documentation>
      </DoubleVectorProperty>
      <Hints>
        <ReaderFactory filename_patterns="Header.*" file_description="MURaM snapshots" />
        <RepresentationType view="RenderView" type="Slice" />
      </Hints>
    </SourceProxy>
  </ProxyGroup>
</ServerManagerConfiguration>
