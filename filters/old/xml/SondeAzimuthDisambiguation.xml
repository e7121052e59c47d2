<ServerManagerConfiguration>
  <ProxyGroup name="filters">
    <SourceProxy name="SondeAzimuthDisambiguation" label="Sonde Azimuth Disambiguation"
                 class="vtkSondeAzimuthDisambiguation">
      <Documentation short_help="Resolve the 180 degree ambiguity of the azimuth."
                     long_help="Resolve the 180 degree ambiguity of the azimuth, and give the field in local solar axes.">
        Passes the atmosphere on with Azimuth from 0 to 360 degrees and a MagneticField that suits
        Glyph and Stream Tracer. HeliographicField has its west, north and radial components. The
        x axis of the world must point west, and y to solar north.
      </Documentation>
      <SondeFragment file="input"
                     help="An atmosphere, such as that of Sonde Stokes Inversion." />

      <SondeFragment file="selector" name="FieldStrength" label="Field Strength" default="FieldStrength" none="Auto"
                     help="The strength of the field." />
      <SondeFragment file="selector" name="Inclination" label="Inclination" default="Inclination" none="Auto"
                     help="Its angle to the line of sight, in degrees; 0 is towards the observer." />
      <SondeFragment file="selector" name="Azimuth" label="Azimuth" default="Azimuth" none="Auto"
                     help="Its direction in the sky, in degrees from x towards y, modulo 180." />
      <PropertyGroup label="Field (degrees)">
        <Property name="FieldStrengthArray" />
        <Property name="InclinationArray" />
        <Property name="AzimuthArray" />
      </PropertyGroup>

      <IntVectorProperty name="Method" command="SetMethod" number_of_elements="1"
                         default_values="0">
        <EnumerationDomain name="enum">
          <Entry value="0" text="MinimumEnergy" />
          <Entry value="1" text="AcuteAngle" />
        </EnumerationDomain>
        <Documentation>MinimumEnergy seeks the field with the least divergence and current.
        AcuteAngle takes the direction nearer to the potential field: it is faster, but wrong
        where the field is strongly sheared.</Documentation>
      </IntVectorProperty>
      <DoubleVectorProperty name="CurrentWeight" label="Current Weight" command="SetCurrentWeight"
                            number_of_elements="1" default_values="1" panel_visibility="advanced">
        <Hints>
          <PropertyWidgetDecorator type="GenericDecorator" mode="visibility"
                                   property="Method" value="0" />
        </Hints>
        <Documentation>The weight of the normal current against that of the
        divergence.</Documentation>
      </DoubleVectorProperty>
      <IntVectorProperty name="Sweeps" command="SetSweeps" number_of_elements="1"
                         default_values="100" panel_visibility="advanced">
        <Hints>
          <PropertyWidgetDecorator type="GenericDecorator" mode="visibility"
                                   property="Method" value="0" />
        </Hints>
        <Documentation>How often the annealing visits each pixel.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="Seed" command="SetSeed" number_of_elements="1" default_values="0"
                         panel_visibility="advanced">
        <Hints>
          <PropertyWidgetDecorator type="GenericDecorator" mode="visibility"
                                   property="Method" value="0" />
        </Hints>
        <Documentation>Chooses the random numbers of the annealing.</Documentation>
      </IntVectorProperty>
      <PropertyGroup label="Search">
        <Property name="Method" />
        <Property name="CurrentWeight" />
        <Property name="Sweeps" />
        <Property name="Seed" />
      </PropertyGroup>

      <DoubleVectorProperty name="SolarRadius" label="Solar Radius" command="SetSolarRadius"
                            number_of_elements="1" default_values="0">
        <Documentation>In the unit of the coordinates: about 960 for arcsec. 0 takes the field data
        SolarRadius, or the header's radius, distance or date. A simulated image has the vertical of
        its view, and any other map is taken to be at the centre of the disc.</Documentation>
      </DoubleVectorProperty>
      <DoubleVectorProperty name="DiscCenter" label="Disc Center" command="SetDiscCenter"
                            number_of_elements="2" default_values="0 0">
        <Documentation>The x and y of the centre of the disc.</Documentation>
      </DoubleVectorProperty>
      <DoubleVectorProperty name="ObserverLatitude" label="Observer Latitude"
                            command="SetObserverLatitude" number_of_elements="1"
                            default_values="0">
        <Documentation>The heliographic latitude B0 of the centre of the disc, in degrees. 0 takes
        the field data ObserverLatitude, or the header's latitude or date.</Documentation>
      </DoubleVectorProperty>
      <PropertyGroup label="Place on the Sun">
        <Property name="SolarRadius" />
        <Property name="DiscCenter" />
        <Property name="ObserverLatitude" />
      </PropertyGroup>

      <SondeFragment file="backend" />

      <Hints>
        <ShowInMenu category="Sonde" />
        <RepresentationType view="RenderView" type="Slice" />
      </Hints>
    </SourceProxy>
  </ProxyGroup>
</ServerManagerConfiguration>
