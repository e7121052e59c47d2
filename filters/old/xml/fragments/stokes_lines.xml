<DoubleVectorProperty name="CustomLines" label="Custom Lines" command="AddCustomLines"
                      clean_command="ClearCustomLines" repeat_command="1"
                      number_of_elements="0" number_of_elements_per_command="6">
  <Hints>
    <PropertyWidgetDecorator type="GenericDecorator" mode="visibility"
                             property="Lines" value="-2" />
    <ShowComponentLabels>
      <ComponentLabel component="0" label="Wavelength" />
      <ComponentLabel component="1" label="J lower" />
      <ComponentLabel component="2" label="J upper" />
      <ComponentLabel component="3" label="g lower" />
      <ComponentLabel component="4" label="g upper" />
      <ComponentLabel component="5" label="Strength" />
    </ShowComponentLabels>
  </Hints>
  <Documentation>A row for each line: its wavelength in Angstrom, in air; J and the Lande
  factor of its lower and upper level; and its strength, which multiplies the line
  opacity.</Documentation>
</DoubleVectorProperty>
