<!-- What the ray-traced stages share: the properties of vtkSondeRayAlgorithm. -->
<SondeFragment file="input"
               help="A simulated atmosphere: an image or a rectilinear grid, with point or cell data, whole or in blocks." />
<SondeFragment file="selector" name="Temperature" label="Temperature" default="Temperature"
               none="None" help="The temperature, in K once multiplied by Temperature Scale." />
<SondeFragment file="selector" name="Density" label="Density" default="Density" none="None"
               help="The mass density, in g/cm^3 once multiplied by Density Scale." />
<DoubleVectorProperty name="Temperature" command="SetTemperature" number_of_elements="1"
                      default_values="0" panel_visibility="advanced">
  <Documentation>A temperature that holds everywhere if no array is selected or found. With 0 the
  array is required.</Documentation>
</DoubleVectorProperty>
<DoubleVectorProperty name="Density" command="SetDensity" number_of_elements="1" default_values="0"
                      panel_visibility="advanced">
  <Documentation>A density that holds everywhere if no array is selected or found. With 0 the array
  is required.</Documentation>
</DoubleVectorProperty>
<IntVectorProperty name="VerticalAxis" label="Vertical Axis" command="SetVerticalAxis"
                   number_of_elements="1" default_values="6">
  <EnumerationDomain name="enum">
    <Entry value="6" text="Auto" />
    <Entry value="0" text="X" />
    <Entry value="1" text="Y" />
    <Entry value="2" text="Z" />
    <Entry value="3" text="-X" />
    <Entry value="4" text="-Y" />
    <Entry value="5" text="-Z" />
  </EnumerationDomain>
  <Documentation>The direction that points up, out of the Sun. Auto takes the reader's, or else Z.
  Seen from above, the image's axes are
  y and z for X, z and x for Y, and x and y for Z; the second changes sign where the vertical
  does.</Documentation>
</IntVectorProperty>
<IntVectorProperty name="PeriodicSides" label="Periodic Sides" command="SetPeriodicSides"
                   number_of_elements="1" default_values="2">
  <EnumerationDomain name="enum">
    <Entry value="2" text="Auto" />
    <Entry value="0" text="Off" />
    <Entry value="1" text="On" />
  </EnumerationDomain>
  <Documentation>A ray that leaves through one side comes back through the other, as in most
  simulations of convection. Point data must not repeat its first column at the end. Auto follows the
  reader, up to an inclination of 80 degrees.</Documentation>
</IntVectorProperty>
<PropertyGroup label="Atmosphere">
  <Property name="TemperatureArray" />
  <Property name="Temperature" />
  <Property name="DensityArray" />
  <Property name="Density" />
  <Property name="VerticalAxis" />
  <Property name="PeriodicSides" />
</PropertyGroup>

<SondeFragment file="number" name="LengthScale" label="Length Scale" default="0"
               help="cm for each unit of the coordinates: 1e5 for km, 1e8 for Mm. 0 takes the input's field data LengthScale, or else 1 if that is plausible." />
<SondeFragment file="number" name="TemperatureScale" label="Temperature Scale" default="0"
               help="K for each unit of the temperature. 0 takes what the input records, or else 1 if that is plausible." />
<SondeFragment file="number" name="DensityScale" label="Density Scale" default="0"
               help="g/cm^3 for each unit of the density: 1e-3 for kg/m^3. 0 takes what the input records, or else 1 if that is plausible." />
<PropertyGroup label="Units (to cm, K and g/cm^3)">
  <Property name="LengthScale" />
  <Property name="TemperatureScale" />
  <Property name="DensityScale" />
</PropertyGroup>

<DoubleVectorProperty name="ViewInclination" label="View Inclination" command="SetViewInclination"
                      number_of_elements="1" default_values="0">
  <DoubleRangeDomain name="range" min="0" max="180" />
  <Documentation>The angle in degrees between the vertical and the observer. Its cosine is
  mu.</Documentation>
</DoubleVectorProperty>
<DoubleVectorProperty name="ViewAzimuth" label="View Azimuth" command="SetViewAzimuth"
                      number_of_elements="1" default_values="0">
  <DoubleRangeDomain name="range" min="0" max="360" />
  <Documentation>The side towards which the observer leans, in degrees from the first lateral axis
  towards the second: from +x towards +y where Z is up.</Documentation>
</DoubleVectorProperty>
<IntVectorProperty name="Resolution" command="SetResolution" number_of_elements="2"
                   default_values="0 0">
  <Documentation>The image's columns and rows. 0 follows the grid: from above, there is then one
  pixel for each column of samples.</Documentation>
</IntVectorProperty>
<IntVectorProperty name="UsePivotHeight" label="Use Pivot Height" command="SetUsePivotHeight"
                   number_of_elements="1" default_values="0" panel_visibility="advanced">
  <BooleanDomain name="bool" />
  <Documentation>With periodic sides the image frames one period of one level: the middle of the
  grid, or with this the level at Pivot Height.</Documentation>
</IntVectorProperty>
<DoubleVectorProperty name="PivotHeight" label="Pivot Height" command="SetPivotHeight"
                      number_of_elements="1" default_values="0" panel_visibility="advanced">
  <Hints>
    <PropertyWidgetDecorator type="GenericDecorator" mode="enabled_state" property="UsePivotHeight"
                             value="1" />
  </Hints>
  <Documentation>A height along the vertical, in the coordinates' unit. Features at this height stay
  on their pixels as the view tilts along an axis.</Documentation>
</DoubleVectorProperty>
<PropertyGroup label="View (angles in degrees)">
  <Property name="ViewInclination" />
  <Property name="ViewAzimuth" />
  <Property name="Resolution" />
  <Property name="UsePivotHeight" />
  <Property name="PivotHeight" />
</PropertyGroup>
