<ServerManagerConfiguration>
  <ProxyGroup name="sources">
    <SourceProxy name="SondeParboilReader" label="Sonde Parboil Reader"
                 class="vtkSondeParboilReader">
      <Documentation short_help="Read an input of the MRI-Q benchmark."
                     long_help="Read an input file of Parboil's MRI-Q benchmark, for Sonde MRIQ.">
        The first output is the k-space table, and the second the points.
      </Documentation>
      <OutputPort index="0" name="KSpace" />
      <OutputPort index="1" name="Points" />
      <StringVectorProperty name="FileName" label="File Name" command="SetFileName"
                            number_of_elements="1" animateable="0" panel_visibility="never">
        <FileListDomain name="files" />
        <Documentation>The .bin file.</Documentation>
      </StringVectorProperty>
      <IntVectorProperty name="Layout" command="SetLayout" number_of_elements="1"
                         default_values="0">
        <EnumerationDomain name="enum">
          <Entry value="0" text="Benchmark" />
          <Entry value="1" text="Stored" />
        </EnumerationDomain>
        <Documentation>Benchmark reads the lists in the benchmark's order, which its official
        outputs follow, and gives scattered points. Stored reads them in the order in which the
        official inputs were written, and gives an image.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="SampleLimit" label="Sample Limit" command="SetSampleLimit"
                         number_of_elements="1" default_values="0">
        <IntRangeDomain name="range" min="0" />
        <Documentation>Keeps only so many of the first samples; 0 keeps all.</Documentation>
      </IntVectorProperty>
      <Hints>
        <ReaderFactory extensions="bin" file_description="Parboil MRI-Q input" />
        <View type="None" port="0" />
      </Hints>
    </SourceProxy>
  </ProxyGroup>

  <ProxyGroup name="writers">
    <PWriterProxy name="SondeParboilWriter" label="Sonde Parboil Writer"
                  class="vtkSondeParboilWriter" file_name_method="SetFileName">
      <Documentation short_help="Write Q as the MRI-Q benchmark does."
                     long_help="Write Q in the format of Parboil's MRI-Q benchmark, or as lines of text.">
        An existing file is replaced only once the new one is whole.
      </Documentation>
      <SondeFragment file="input" help="The output of Sonde MRIQ." />
      <StringVectorProperty name="FileName" label="File Name" command="SetFileName"
                            number_of_elements="1" panel_visibility="never">
        <Documentation>The file to write.</Documentation>
      </StringVectorProperty>
      <SondeFragment file="selector" name="Q" label="Q" default="Q" none="Auto"
                     help="An array with a real and an imaginary component." />
      <IntVectorProperty name="Format" command="SetFormat" number_of_elements="1"
                         default_values="0">
        <EnumerationDomain name="enum">
          <Entry value="0" text="Auto" />
          <Entry value="1" text="Binary" />
          <Entry value="2" text="Text" />
        </EnumerationDomain>
        <Documentation>Text has a line "real, imaginary" for each point. Auto takes it for files
        that end in .txt or .csv.</Documentation>
      </IntVectorProperty>
      <Hints>
        <Property name="Input" show="0" />
        <Property name="FileName" show="0" />
        <WriterFactory extensions="out" file_description="Parboil MRI-Q output" />
      </Hints>
    </PWriterProxy>
  </ProxyGroup>
</ServerManagerConfiguration>
