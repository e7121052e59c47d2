<IntVectorProperty name="@name@" label="@label@" command="Set@name@" number_of_elements="1"
                   default_values="@default@">
  <BooleanDomain name="bool" />
  <Documentation>@help@</Documentation>
</IntVectorProperty>
