<ServerManagerConfiguration>
  <ProxyGroup name="extract_writers">
    <DataExtractWriterProxy name="FITS">
      <Documentation>Writes an image or a cube as a FITS file, with its coordinates, units and
      time.</Documentation>
      <StringVectorProperty name="FileName" label="File Name" number_of_elements="1"
                            default_values="{prefix}_{timestep:06d}.fits">
        <Documentation>The name of each step's file.</Documentation>
      </StringVectorProperty>
      <SubProxy>
        <Proxy name="Writer" proxygroup="writers" proxyname="SondeFITSWriter" />
        <ExposedProperties>
          <Property name="Input" />
          <Property name="ImageArray" />
          <Property name="WriteAllArrays" />
          <Property name="LengthScale" />
          <Property name="TimeScale" />
          <Property name="StartDate" />
        </ExposedProperties>
      </SubProxy>
      <Hints>
        <ShowInMenu category="Data" />
      </Hints>
    </DataExtractWriterProxy>
  </ProxyGroup>
</ServerManagerConfiguration>
