<InputProperty name="Responses" command="SetInputConnection" port_index="1" null_on_empty="1">
  <ProxyGroupDomain name="groups">
    <Group name="sources" />
    <Group name="filters" />
  </ProxyGroupDomain>
  <DataTypeDomain name="input_type">
    <DataType value="vtkTable" />
  </DataTypeDomain>
  <Hints>
    <Optional />
  </Hints>
  <Documentation>@help@</Documentation>
</InputProperty>
