<!-- none is None or Auto. Without NoDefault, ParaView would guess another array. -->
<StringVectorProperty name="@name@Array" label="@label@ Array" command="Set@name@Array"
                      number_of_elements="1" default_values="@default@">
  <ArrayListDomain name="array_list" input_domain_name="arrays" none_string="@none@">
    <RequiredProperties>
      <Property name="Input" function="Input" />
    </RequiredProperties>
  </ArrayListDomain>
  <Hints>
    <NoDefault />
  </Hints>
  <Documentation>@help@</Documentation>
</StringVectorProperty>
