<DoubleVectorProperty name="Wavelengths" command="AddWavelengths"
                      clean_command="ClearWavelengths" repeat_command="1"
                      number_of_elements="0" number_of_elements_per_command="1"
                      panel_visibility="advanced">
  <Documentation>In Angstrom, in air, in any order and spacing. If empty, the pair is
  sampled as by Hinode, and any other line at 81 points.</Documentation>
</DoubleVectorProperty>
