<InputProperty name="Input" command="SetInputConnection">
  <ProxyGroupDomain name="groups">
    <Group name="sources" />
    <Group name="filters" />
  </ProxyGroupDomain>
  <DataTypeDomain name="input_type">
    <DataType value="vtkDataSet" />
    <DataType value="vtkCompositeDataSet" />
  </DataTypeDomain>
  <InputArrayDomain name="arrays" attribute_type="any" optional="1" />
  <Documentation>@help@</Documentation>
</InputProperty>
