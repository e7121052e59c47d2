<!-- kind is Int or Double. Hidden while a preset stands in for it. -->
<@kind@VectorProperty name="@name@" label="@label@" command="Set@name@" number_of_elements="@count@"
                      default_values="@default@" panel_visibility="@panel@">
  <SondeFragment file="without_preset" />
  <Documentation>@help@</Documentation>
</@kind@VectorProperty>
