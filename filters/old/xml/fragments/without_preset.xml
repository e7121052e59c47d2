<Hints>
  <PropertyWidgetDecorator type="GenericDecorator" mode="visibility" property="Preset" value="0" />
</Hints>
