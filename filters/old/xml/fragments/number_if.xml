<!-- Shown only while the property `property` has the value `value`. -->
<DoubleVectorProperty name="@name@" label="@label@" command="Set@name@" number_of_elements="1"
                      default_values="@default@">
  <Hints>
    <PropertyWidgetDecorator type="GenericDecorator" mode="visibility" property="@property@"
                             value="@value@" />
  </Hints>
  <Documentation>@help@</Documentation>
</DoubleVectorProperty>
