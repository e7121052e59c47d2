<ServerManagerConfiguration>
  <ProxyGroup name="filters">
    <SourceProxy name="SondeUltrasoundField" label="Sonde Ultrasound Field"
                 class="vtkSondeUltrasoundField">
      <Documentation short_help="Compute a transducer's pressure field."
                     long_help="Compute the pressure of a transducer's transmit on an image, or at any points.">
        Sums the waves of all monopoles. The output has PressureRMS, PressurePeak and the Pressure at
        one time, all in units of the plane wave that the transducer's surface sends.
      </Documentation>
      <SondeFragment file="input" help="Where to compute: an image, or any points." />
      <SondeFragment file="transducer" />
      <SondeFragment file="medium" />
      <IntVectorProperty name="AnimationSteps" label="Animation Steps" command="SetAnimationSteps"
                         number_of_elements="1" default_values="0">
        <Documentation>Makes an animation with this many steps, in microseconds, over which the pulse
        crosses the input. With 0, Pressure is that at Time.</Documentation>
      </IntVectorProperty>
      <SondeFragment file="number_if" property="AnimationSteps" value="0" name="Time" label="Time"
                     default="10"
                     help="Of Pressure, in microseconds. At 0 the middle of the pulse leaves an element with no delay." />
      <PropertyGroup label="Pressure (microseconds)">
        <Property name="AnimationSteps" />
        <Property name="Time" />
      </PropertyGroup>
      <DoubleVectorProperty name="TimestepValues" information_only="1" repeatable="1">
        <TimeStepsInformationHelper />
        <Documentation>The times of the steps, in microseconds.</Documentation>
      </DoubleVectorProperty>
      <SondeFragment file="backend" />

      <Hints>
        <ShowInMenu category="Sonde" />
        <RepresentationType view="RenderView" type="Slice" />
      </Hints>
    </SourceProxy>
  </ProxyGroup>
</ServerManagerConfiguration>
