<ServerManagerConfiguration>
  <ProxyGroup name="writers">
    <PWriterProxy name="SondeFITSWriter" label="Sonde FITS Writer" class="vtkSondeFITSWriter"
                  file_name_method="SetFileName">
      <Documentation short_help="Write an image or a cube as FITS."
                     long_help="Write an image or a cube as a FITS file, with its coordinates, units and time.">
        Each array becomes one HDU, which sunpy opens as a map. An existing file is replaced only
        once the new one is whole.
      </Documentation>
      <InputProperty name="Input" command="SetInputConnection" panel_visibility="never">
        <DataTypeDomain name="input_type" composite_data_supported="1">
          <DataType value="vtkImageData" />
          <DataType value="vtkRectilinearGrid" />
          <DataType value="vtkCompositeDataSet" />
        </DataTypeDomain>
        <InputArrayDomain name="arrays" attribute_type="any" optional="1" />
        <Documentation>An evenly spaced image or cube, whole or in blocks.</Documentation>
      </InputProperty>
      <StringVectorProperty name="FileName" label="File Name" command="SetFileName"
                            number_of_elements="1" panel_visibility="never">
        <Documentation>The file to write.</Documentation>
      </StringVectorProperty>
      <SondeFragment file="selector" name="Image" label="Image" default="Auto" none="Auto"
                     help="The array of the primary HDU. Auto takes the active scalars, or else the first array with one component." />
      <SondeFragment file="switch" name="WriteAllArrays" label="Write All Arrays" default="1"
                     help="Add each other array as an extension with its name." />
      <SondeFragment file="switch" name="WriteTimeSteps" label="Write Time Steps" default="0"
                     help="Write a file for each time step, numbered before the extension." />
      <SondeFragment file="scales" />
      <StringVectorProperty name="StartDate" label="Start Date" command="SetStartDate"
                            number_of_elements="1" default_values="">
        <Documentation>The date of time 0, such as 2024-05-10T06:54:00. Empty takes the input's own,
        or else 2000-01-01.</Documentation>
      </StringVectorProperty>
      <PropertyGroup label="Contents">
        <Property name="ImageArray" />
        <Property name="WriteAllArrays" />
        <Property name="WriteTimeSteps" />
      </PropertyGroup>
      <PropertyGroup label="Scales (to cm and s)">
        <Property name="LengthScale" />
        <Property name="TimeScale" />
        <Property name="StartDate" />
      </PropertyGroup>
      <Hints>
        <Property name="Input" show="0" />
        <Property name="FileName" show="0" />
        <WriterFactory extensions="fits fts fit" file_description="FITS images" />
      </Hints>
    </PWriterProxy>
  </ProxyGroup>

</ServerManagerConfiguration>
