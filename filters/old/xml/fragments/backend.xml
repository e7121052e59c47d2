<IntVectorProperty name="Backend" command="SetBackend" number_of_elements="1" default_values="0"
                   panel_visibility="advanced">
  <EnumerationDomain name="enum">
    <Entry value="0" text="Auto" />
    <Entry value="1" text="CPU" />
    <Entry value="2" text="CUDA" />
  </EnumerationDomain>
  <Documentation>Where to compute. Auto takes the GPU if there is one and the job is large enough
  to gain from it. The field data SondeBackend names what ran.</Documentation>
</IntVectorProperty>
<IntVectorProperty name="Threads" command="SetThreads" number_of_elements="1" default_values="0"
                   panel_visibility="advanced">
  <IntRangeDomain name="range" min="0" />
  <Documentation>CPU threads on each rank; 0 takes all. The result does not depend on
  it.</Documentation>
</IntVectorProperty>
<PropertyGroup label="Computing" panel_visibility="advanced">
  <Property name="Backend" />
  <Property name="Threads" />
</PropertyGroup>
