<InputProperty name="@name@" label="@label@" command="SetInputConnection" port_index="@port@">
  <ProxyGroupDomain name="groups">
    <Group name="sources" />
    <Group name="filters" />
  </ProxyGroupDomain>
  <DataTypeDomain name="input_type">
    <DataType value="vtkTable" />
  </DataTypeDomain>
  <Documentation>@help@</Documentation>
</InputProperty>
