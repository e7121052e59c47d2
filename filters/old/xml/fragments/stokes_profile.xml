<DoubleVectorProperty name="ProfileWidth" label="Profile Width" command="SetProfileWidth"
                      number_of_elements="1" default_values="0">
  <Documentation>The full width at half maximum of a Gaussian spectral profile, in Angstrom.
  @zero@</Documentation>
</DoubleVectorProperty>
<DoubleVectorProperty name="ProfileTable" label="Profile Table" command="AddProfileTable"
                      clean_command="ClearProfileTable" repeat_command="1"
                      number_of_elements="0" number_of_elements_per_command="2"
                      panel_visibility="advanced">
  <Hints>
    <ShowComponentLabels>
      <ComponentLabel component="0" label="Offset" />
      <ComponentLabel component="1" label="Response" />
    </ShowComponentLabels>
  </Hints>
  <Documentation>A spectral profile of any shape, in place of the Gaussian: ascending offsets from a
  sample, in Angstrom, and its response to light there. It is linear in between.</Documentation>
</DoubleVectorProperty>
<DoubleVectorProperty name="ProfileStep" label="Profile Step" command="SetProfileStep"
                      number_of_elements="1" default_values="0" panel_visibility="advanced">
  <Documentation>The step of the fine grid on which the profile is applied, in Angstrom. 0 takes
  1.5e-6 of the wavelength, which is good to 1e-4 for lines down to 1.2 km/s wide. Halve it for
  lines under 1 km/s.</Documentation>
</DoubleVectorProperty>
