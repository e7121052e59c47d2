<IntVectorProperty name="Apodization" command="SetApodization" number_of_elements="1"
                   default_values="0">
  <EnumerationDomain name="enum">
    <Entry value="0" text="None" />
    <Entry value="1" text="Hann" />
    <Entry value="2" text="Hamming" />
    <Entry value="3" text="Tukey" />
  </EnumerationDomain>
  <Documentation>@help@ It lowers the side lobes and widens the beam. Tukey's window is flat over
  its middle half.</Documentation>
</IntVectorProperty>
