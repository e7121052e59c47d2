<ServerManagerConfiguration>
  <ProxyGroup name="sources">
    <SourceProxy name="SondeCFLReader" label="Sonde CFL Reader" class="vtkSondeCFLReader">
      <Documentation short_help="Read a BART array."
                     long_help="Read a BART array as an image, or with its trajectory as a k-space table.">
        An image has the array Image, with a real and an imaginary component for each coil. A table
        goes into Sonde MRI Reconstruction with no settings.
      </Documentation>
      <StringVectorProperty name="FileName" label="File Name" command="SetFileName"
                            number_of_elements="1" animateable="0" panel_visibility="never">
        <FileListDomain name="files" />
        <Documentation>The .cfl file. Its .hdr file lies beside it.</Documentation>
      </StringVectorProperty>
      <StringVectorProperty name="TrajectoryFileName" label="Trajectory File Name"
                            command="SetTrajectoryFileName" number_of_elements="1" animateable="0"
                            default_values="">
        <FileListDomain name="files" />
        <Hints>
          <FileChooser extensions="cfl" file_description="BART arrays" />
        </Hints>
        <Documentation>For k-space, the .cfl file of its trajectory, in cycles per field of view.
        Empty for an image.</Documentation>
      </StringVectorProperty>
      <DoubleVectorProperty name="TimestepValues" label="Timestep Values" repeatable="1"
                            information_only="1">
        <TimeStepsInformationHelper />
      </DoubleVectorProperty>
      <Hints>
        <ReaderFactory extensions="cfl" file_description="BART arrays" />
        <RepresentationType view="RenderView" type="Slice" />
      </Hints>
    </SourceProxy>
  </ProxyGroup>

  <ProxyGroup name="writers">
    <PWriterProxy name="SondeCFLWriter" label="Sonde CFL Writer" class="vtkSondeCFLWriter"
                  file_name_method="SetFileName">
      <Documentation short_help="Write a BART array."
                     long_help="Write an image, or a k-space table and its trajectory, as BART arrays.">
        Existing files are replaced only once the new ones are whole.
      </Documentation>
      <InputProperty name="Input" command="SetInputConnection" panel_visibility="never">
        <DataTypeDomain name="input_type" composite_data_supported="1">
          <DataType value="vtkImageData" />
          <DataType value="vtkRectilinearGrid" />
          <DataType value="vtkCompositeDataSet" />
          <DataType value="vtkTable" />
        </DataTypeDomain>
        <InputArrayDomain name="arrays" attribute_type="any" optional="1" />
        <Documentation>An evenly spaced image, or a k-space table.</Documentation>
      </InputProperty>
      <StringVectorProperty name="FileName" label="File Name" command="SetFileName"
                            number_of_elements="1" panel_visibility="never">
        <Documentation>The .cfl file to write.</Documentation>
      </StringVectorProperty>
      <SondeFragment file="selector" name="Image" label="Image" default="Auto" none="Auto"
                     help="Of an image: a real array, or one with two components for each coil. Auto takes Image, else the active scalars." />
      <StringVectorProperty name="TrajectoryFileName" label="Trajectory File Name"
                            command="SetTrajectoryFileName" number_of_elements="1"
                            default_values="">
        <Documentation>Of a table: the file for its trajectory. Empty takes NAME_traj.cfl, beside
        NAME.cfl.</Documentation>
      </StringVectorProperty>
      <DoubleVectorProperty name="FieldOfView" label="Field Of View" command="SetFieldOfView"
                            number_of_elements="3" default_values="0 0 0">
        <Documentation>In mm; it turns k in 1/m into BART's cycles per field of view. 0 takes the
        one that Sonde MRI Reconstruction would.</Documentation>
      </DoubleVectorProperty>
      <Hints>
        <Property name="Input" show="0" />
        <Property name="FileName" show="0" />
        <WriterFactory extensions="cfl" file_description="BART arrays" />
      </Hints>
    </PWriterProxy>
  </ProxyGroup>
</ServerManagerConfiguration>
