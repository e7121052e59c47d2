<IntVectorProperty name="Solver" command="SetSolver" number_of_elements="1"
                   default_values="0">
  <EnumerationDomain name="enum">
    <Entry value="0" text="Exact" />
    <Entry value="1" text="CrankNicolson" />
  </EnumerationDomain>
  <Documentation>Exact holds for rows of any length. CrankNicolson turns too slowly where a
  row turns the spins far; it serves to reproduce results made with it.</Documentation>
</IntVectorProperty>
<IntVectorProperty name="Precision" command="SetPrecision" number_of_elements="1"
                   default_values="@precision@">
  <EnumerationDomain name="enum">
    <Entry value="0" text="Single" />
    <Entry value="1" text="Double" />
  </EnumerationDomain>
  <Documentation>Of the arithmetic and of the output. Single is good to about 1e-4 and several
  times as fast.</Documentation>
</IntVectorProperty>
<SondeFragment file="gamma" />
<PropertyGroup label="Solver">
  <Property name="Solver" />
  <Property name="Precision" />
  <Property name="Gamma" />
</PropertyGroup>
