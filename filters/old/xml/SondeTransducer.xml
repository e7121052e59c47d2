<ServerManagerConfiguration>
  <ProxyGroup name="sources">
    <SourceProxy name="SondeTransducer" label="Sonde Transducer" class="vtkSondeTransducer">
      <Documentation short_help="Make an ultrasound probe."
                     long_help="Make an ultrasound aperture and its transmit, as a set of monopoles.">
        Each point is a monopole, with its Element, Area, Normals and LensDelay, and with the Delay
        (microseconds) and Weight of the transmit. The aperture is centred on the origin and looks
        along +z; lengths are in mm. Place it with Transform.
      </Documentation>
      <IntVectorProperty name="Shape" command="SetShape" number_of_elements="1" default_values="0">
        <EnumerationDomain name="enum">
          <Entry value="0" text="Linear" />
          <Entry value="1" text="Convex" />
          <Entry value="2" text="Matrix" />
          <Entry value="3" text="Piston" />
        </EnumerationDomain>
        <Documentation>A phased array is a linear one. A piston is one flat, round
        element.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="Elements" command="SetElements" number_of_elements="2"
                         default_values="128 1">
        <Hints>
          <PropertyWidgetDecorator type="GenericDecorator" mode="visibility" property="Shape"
                                   value="3" inverse="1" />
        </Hints>
        <Documentation>Along x and y. Only a matrix reads the second count.</Documentation>
      </IntVectorProperty>
      <DoubleVectorProperty name="Pitch" command="SetPitch" number_of_elements="2"
                            default_values="0.3 0.3">
        <Hints>
          <PropertyWidgetDecorator type="GenericDecorator" mode="visibility" property="Shape"
                                   value="3" inverse="1" />
        </Hints>
        <Documentation>From one element's centre to the next along x and y, in mm.</Documentation>
      </DoubleVectorProperty>
      <DoubleVectorProperty name="ElementSize" label="Element Size" command="SetElementSize"
                            number_of_elements="2" default_values="0.27 5">
        <Documentation>The width and the height in mm; for a piston, its two
        diameters.</Documentation>
      </DoubleVectorProperty>
      <SondeFragment file="number_if" property="Shape" value="1" name="CurvatureRadius"
                     label="Curvature Radius" default="50" help="Of a convex array, in mm. Its apex is the origin, and the pitch is along the arc." />
      <DoubleVectorProperty name="ElevationFocus" label="Elevation Focus"
                            command="SetElevationFocus" number_of_elements="1" default_values="18">
        <Hints>
          <PropertyWidgetDecorator type="GenericDecorator" mode="visibility" property="Shape"
                                   values="0 1" />
        </Hints>
        <Documentation>The focal length of a linear or convex array's lens, in mm; 0 for no
        lens.</Documentation>
      </DoubleVectorProperty>
      <PropertyGroup label="Aperture (mm)">
        <Property name="Shape" />
        <Property name="Elements" />
        <Property name="Pitch" />
        <Property name="ElementSize" />
        <Property name="CurvatureRadius" />
        <Property name="ElevationFocus" />
      </PropertyGroup>

      <SondeFragment file="number" name="Frequency" label="Frequency" default="7.6"
                     help="The centre frequency in MHz." />
      <SondeFragment file="number" name="Bandwidth" label="Bandwidth" default="77"
                     help="In percent of the frequency, at -6 dB in pulse-echo." />
      <SondeFragment file="number" name="Cycles" label="Cycles" default="1"
                     help="The periods of the sine that drives the elements; 0 for a continuous wave, which only Sonde Ultrasound Field takes." />
      <PropertyGroup label="Pulse (MHz, %)">
        <Property name="Frequency" />
        <Property name="Bandwidth" />
        <Property name="Cycles" />
      </PropertyGroup>

      <IntVectorProperty name="Wavefront" command="SetWavefront" number_of_elements="1"
                         default_values="0">
        <EnumerationDomain name="enum">
          <Entry value="0" text="Focused" />
          <Entry value="1" text="Plane" />
        </EnumerationDomain>
        <Documentation>What the elements' delays form.</Documentation>
      </IntVectorProperty>
      <DoubleVectorProperty name="Focus" command="SetFocus" number_of_elements="3"
                            default_values="0 0 20">
        <Hints>
          <PropertyWidgetDecorator type="GenericDecorator" mode="visibility" property="Wavefront"
                                   value="0" />
        </Hints>
        <Documentation>In mm. With a negative z it is the source of a diverging wave, and 0, 0, 0
        gives a plane wave.</Documentation>
      </DoubleVectorProperty>
      <DoubleVectorProperty name="Steering" command="SetSteering" number_of_elements="2"
                            default_values="0 0">
        <Documentation>Turns the plane wave, or the focus, towards +x and +y; in
        degrees.</Documentation>
      </DoubleVectorProperty>
      <IntVectorProperty name="ActiveElements" label="Active Elements" command="SetActiveElements"
                         number_of_elements="4" default_values="0 -1 0 -1">
        <Documentation>The first and the last element that transmit along x, then along y. They
        count from 0, and -1 is the last of all.</Documentation>
      </IntVectorProperty>
      <SondeFragment file="aperture_window" help="A window over the active elements." />
      <SondeFragment file="number" name="SoundSpeed" label="Sound Speed" default="1540"
                     help="In m/s, for the delays and the wavelength. Later stages take it unless they have their own." />
      <PropertyGroup label="Transmit (mm, degrees, m/s)">
        <Property name="Wavefront" />
        <Property name="Focus" />
        <Property name="Steering" />
        <Property name="ActiveElements" />
        <Property name="Apodization" />
        <Property name="SoundSpeed" />
      </PropertyGroup>

      <IntVectorProperty name="Baffle" command="SetBaffle" number_of_elements="1"
                         default_values="0">
        <EnumerationDomain name="enum">
          <Entry value="0" text="Soft" />
          <Entry value="1" text="Rigid" />
        </EnumerationDomain>
        <Documentation>In a soft baffle a monopole radiates as the cosine of the angle from its
        normal; in a rigid one, alike in all forward directions.</Documentation>
      </IntVectorProperty>
      <SondeFragment file="number" name="MonopoleSpacing" label="Monopole Spacing" default="0.25"
                     help="The most, in wavelengths. At 0.25 the error is about 0.5%; at 0.5 it is 2%, for a quarter of the work." />
      <SondeFragment file="switch" name="LineSources" label="Line Sources" default="0"
                     help="Simulate two dimensions: the elements are endless along y, and waves spread as cylinders. It is far faster, and suits flat phantoms." />
      <PropertyGroup label="Model">
        <Property name="Baffle" />
        <Property name="MonopoleSpacing" />
        <Property name="LineSources" />
      </PropertyGroup>

      <Hints>
        <ShowInMenu category="Sonde" />
      </Hints>
    </SourceProxy>
  </ProxyGroup>
</ServerManagerConfiguration>
