<InputProperty name="Transducer" command="SetInputConnection" port_index="1">
  <ProxyGroupDomain name="groups">
    <Group name="sources" />
    <Group name="filters" />
  </ProxyGroupDomain>
  <DataTypeDomain name="input_type">
    <DataType value="vtkPointSet" />
  </DataTypeDomain>
  <Documentation>A Sonde Transducer, or a Transform of one.</Documentation>
</InputProperty>
