<DoubleVectorProperty name="@name@Bounds" label="@label@ Bounds" command="Set@name@Bounds"
                      number_of_elements="2" default_values="@default@" panel_visibility="advanced">
  <Documentation>The least and the most that @name@ may be, in @unit@. Equal bounds fix
  it.</Documentation>
</DoubleVectorProperty>
