<ServerManagerConfiguration>
  <ProxyGroup name="writers">
    <PWriterProxy name="SondeRFShapeWriter" label="Sonde RF Shape Writer" class="vtkSondeRFShapeWriter"
                  file_name_method="SetFileName">
      <Documentation short_help="Write an RF shape."
                     long_help="Write the RF of a waveform as a Siemens .pta shape.">
        The shape runs from the first row with RF to the last. Its duration, peak and flip angle go
        into the file's comment. A gradient that changes during the pulse is refused.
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
      <SondeFragment file="number" name="TimeBandwidth" label="Time Bandwidth" default="0"
                     help="The duration times the bandwidth of one slice, from which the scanner scales its gradient. 0 measures the strongest slice at half height." />
      <SondeFragment file="gamma" />
      <Hints>
        <Property name="Input" show="0" />
        <Property name="FileName" show="0" />
        <WriterFactory extensions="pta" file_description="Siemens RF shapes" />
      </Hints>
    </PWriterProxy>
  </ProxyGroup>
</ServerManagerConfiguration>
