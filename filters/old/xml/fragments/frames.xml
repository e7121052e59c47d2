<InputProperty name="Next" command="SetInputConnection" port_index="1" null_on_empty="1">
  <ProxyGroupDomain name="groups">
    <Group name="sources" />
    <Group name="filters" />
  </ProxyGroupDomain>
  <DataTypeDomain name="input_type">
    <DataType value="vtkDataSet" />
    <DataType value="vtkCompositeDataSet" />
  </DataTypeDomain>
  <Hints>
    <Optional />
  </Hints>
  <Documentation>The later frame, if Input is a single image. Leave it empty for a time
  series.</Documentation>
</InputProperty>
<IntVectorProperty name="FrameGap" label="Frame Gap" command="SetFrameGap" number_of_elements="1"
                   default_values="1">
  <IntRangeDomain name="range" min="1" />
  <Documentation>In a time series, step n is compared with the step this many before
  it.</Documentation>
</IntVectorProperty>
