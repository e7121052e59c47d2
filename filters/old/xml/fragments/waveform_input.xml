<InputProperty name="Waveform" command="SetInputConnection" port_index="1">
  <ProxyGroupDomain name="groups">
    <Group name="sources" />
    <Group name="filters" />
  </ProxyGroupDomain>
  <DataTypeDomain name="input_type">
    <DataType value="vtkTable" />
  </DataTypeDomain>
  <Documentation>@help@ A table from Sonde RF Pulse, a Pulseq file or a CSV file, with a row for each
  interval of constant field: Time or Duration (ms), and any of B1x, B1y (microtesla), Gx, Gy, Gz
  (mT/m), ADC, ADCPhase (degrees) and RFUse.</Documentation>
</InputProperty>
