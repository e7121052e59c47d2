<DoubleVectorProperty name="Gamma" command="SetGamma" number_of_elements="1"
                      default_values="42.577478" panel_visibility="advanced">
  <Documentation>The gyromagnetic ratio over 2 pi, in MHz/T. The default is the
  proton's.</Documentation>
</DoubleVectorProperty>
