<IntVectorProperty name="Transmits" command="SetTransmits" number_of_elements="1"
                   default_values="0">
  <EnumerationDomain name="enum">
    <Entry value="0" text="Auto" />
    <Entry value="1" text="PlaneWaves" />
    <Entry value="2" text="LineScan" />
    <Entry value="3" text="SectorScan" />
  </EnumerationDomain>
  <Documentation>@auto@ Plane waves and a sector scan use the transducer's active elements. In a
  line scan a focused sub-aperture walks along the array.</Documentation>
</IntVectorProperty>
<IntVectorProperty name="TransmitCount" label="Transmit Count" command="SetTransmitCount"
                   number_of_elements="1" default_values="0">
  <Hints>
    <PropertyWidgetDecorator type="GenericDecorator" mode="visibility" property="Transmits"
                             value="0" inverse="1" />
  </Hints>
  <Documentation>@count@</Documentation>
</IntVectorProperty>
<DoubleVectorProperty name="AngleRange" label="Angle Range" command="SetAngleRange"
                      number_of_elements="2" default_values="-10 10">
  <Hints>
    <PropertyWidgetDecorator type="GenericDecorator" mode="visibility" property="Transmits"
                             values="1 3" />
  </Hints>
  <Documentation>Of the first and the last transmit, in degrees towards the transducer's
  +x.</Documentation>
</DoubleVectorProperty>
<DoubleVectorProperty name="FocalDepth" label="Focal Depth" command="SetFocalDepth"
                      number_of_elements="1" default_values="0">
  <Hints>
    <PropertyWidgetDecorator type="GenericDecorator" mode="visibility" property="Transmits"
                             values="2 3" />
  </Hints>
  <Documentation>In mm along each beam; 0 takes the transducer's.</Documentation>
</DoubleVectorProperty>
<IntVectorProperty name="LineElements" label="Line Elements" command="SetLineElements"
                   number_of_elements="1" default_values="0">
  <Hints>
    <PropertyWidgetDecorator type="GenericDecorator" mode="visibility" property="Transmits"
                             value="2" />
  </Hints>
  <Documentation>The elements along x that send each line; 0 takes a quarter of the
  array, and fewer at its ends so that the lines cover all of it.</Documentation>
</IntVectorProperty>
<DoubleVectorProperty name="TransmitDelays" label="Transmit Delays" command="AddTransmitDelays"
                      clean_command="ClearTransmitDelays" repeat_command="1" number_of_elements="0"
                      number_of_elements_per_command="1" panel_visibility="advanced">
  <Hints>
    <PropertyWidgetDecorator type="GenericDecorator" mode="visibility" property="Transmits"
                             value="0" />
  </Hints>
  <Documentation>Any transmits: a delay in microseconds for each element of the first, then of the
  second, and so on. NaN switches an element off.</Documentation>
</DoubleVectorProperty>
<PropertyGroup label="Transmits (degrees, mm)">
  <Property name="Transmits" />
  <Property name="TransmitCount" />
  <Property name="AngleRange" />
  <Property name="FocalDepth" />
  <Property name="LineElements" />
  <Property name="TransmitDelays" />
</PropertyGroup>
