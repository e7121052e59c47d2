<SondeFragment file="selector" name="Displacement" label="Displacement" default="Displacement"
               none="Auto" help="Three components, in the unit of the coordinates. NaN is missing." />
<IntVectorProperty name="Measure" label="Measure" command="SetMeasure"
                   number_of_elements="1" default_values="@measure@">
  <EnumerationDomain name="enum">
    <Entry value="0" text="Infinitesimal" />
    <Entry value="1" text="GreenLagrange" />
    <Entry value="2" text="EulerAlmansi" />
  </EnumerationDomain>
  <Documentation>With the displacement's gradient G, Infinitesimal is e = (G + G')/2,
  GreenLagrange is e + G'G/2 and EulerAlmansi is e - G'G/2.</Documentation>
</IntVectorProperty>
<SondeFragment file="integer" name="Radius" label="Radius" default="0"
               help="A derivative is fitted over this many samples to either side. 0 takes 3, or for ultrasound as many as fit in 0.8 mm, from 2 to 6." />
<SondeFragment file="integer" name="CrossRadius" label="Cross Radius" default="1"
               help="The fit also takes this many parallel lines to either side." />
<SondeFragment file="number" name="SlipLimit" label="Slip Limit" default="0.02"
               help="A fit stops where the gradient between two samples stands out from those round it by more than this, as between two walls. 0 finds no slips." />
<PropertyGroup label="Strain">
  <Property name="DisplacementArray" />
  <Property name="Measure" />
  <Property name="Radius" />
  <Property name="CrossRadius" />
  <Property name="SlipLimit" />
</PropertyGroup>
