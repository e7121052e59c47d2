<ServerManagerConfiguration>
  <ProxyGroup name="filters">
    <SourceProxy name="SondeCorrelationTracking" label="Sonde Correlation Tracking"
                 class="vtkSondeCorrelationTracking">
      <Documentation short_help="Measure the flow between images."
                     long_help="Measure the flow at every pixel of a time series, or between two images, by local correlation tracking.">
        Compares each time step with an earlier one, so the first step has no result. Gives
        Displacement (in the unit of the coordinates), Velocity (that over the time unit),
        Correlation and Valid at the earlier frame's points, and VelocityKmS where the scales of
        length and time are known.
      </Documentation>
      <SondeFragment file="input" help="A time series of images, or the earlier of two images." />
      <SondeFragment file="frames" />
      <SondeFragment file="selector" name="Image" label="Image" default="Auto" none="Auto"
                     help="The texture to follow. Auto takes the active scalars, or else the first array; of AIA's files, the first channel's DN/s." />
      <SondeFragment file="selector" name="Mask" label="Mask" default="Mask" none="None"
                     help="Pixels where this array of the earlier frame is 0 or NaN get no result. With None, or with no array called Mask, all are tracked." />
      <SondeFragment file="switch" name="ExcludeMasked" label="Exclude Masked" default="0"
                     help="Also keep masked pixels out of their neighbours' windows, so that a sunspot or the limb does not hold back the flow beside it." />
      <SondeFragment file="switch" name="PeriodicSides" label="Periodic Sides" default="0"
                     help="The image repeats, as a simulation's box does: the first pixel follows the last." />
      <PropertyGroup label="Images">
        <Property name="ImageArray" />
        <Property name="MaskArray" />
        <Property name="ExcludeMasked" />
        <Property name="PeriodicSides" />
      </PropertyGroup>

      <IntVectorProperty name="Method" command="SetMethod" number_of_elements="1"
                         default_values="0">
        <EnumerationDomain name="enum">
          <Entry value="0" text="Refined" />
          <Entry value="1" text="SoftMinimum" />
        </EnumerationDomain>
        <Documentation>Refined is good to hundredths of a pixel and ignores a change of brightness.
        SoftMinimum is a weighted mean of whole shifts over 5 x 5 pixels. It is far less accurate,
        and serves to reproduce results made with it.</Documentation>
      </IntVectorProperty>
      <DoubleVectorProperty name="WindowSigma" label="Window Sigma" command="SetWindowSigma"
                            number_of_elements="1" default_values="5">
        <DoubleRangeDomain name="range" min="1" max="50" />
        <Documentation>The standard deviation of the Gaussian window, from 1 to 50 pixels. A wider
        window gives less noise and less detail; it should span a few features of the texture.
        SoftMinimum uses it for Correlation alone.</Documentation>
      </DoubleVectorProperty>
      <IntVectorProperty name="SearchRadius" label="Search Radius" command="SetSearchRadius"
                         number_of_elements="1" default_values="0">
        <IntRangeDomain name="range" min="0" max="128" />
        <Documentation>0 finds the motion from coarse to fine, up to a quarter of the image; with
        SoftMinimum it is 5. Any other value, up to 128, tries every shift of up to so many pixels
        along each axis, at a cost that grows with its square.</Documentation>
      </IntVectorProperty>
      <SondeFragment file="number_if" name="MinimumCorrelation" label="Minimum Correlation"
                     default="0.2" property="Method" value="0"
                     help="With Refined, a pixel whose Correlation is lower is not valid." />
      <SondeFragment file="number_if" name="Stiffness" label="Stiffness" default="2"
                     property="Method" value="1"
                     help="How sharply the weights of SoftMinimum favour the best shift. The speeds grow with it, and are about right at 2.4 for small shifts." />
      <PropertyGroup label="Matching (lengths in pixels)">
        <Property name="Method" />
        <Property name="WindowSigma" />
        <Property name="SearchRadius" />
        <Property name="MinimumCorrelation" />
        <Property name="Stiffness" />
      </PropertyGroup>

      <IntVectorProperty name="AverageFrames" label="Average Frames" command="SetAverageFrames"
                         number_of_elements="1" default_values="1">
        <IntRangeDomain name="range" min="1" />
        <Documentation>The result is the mean flow of this many time steps, ending at the present
        one. At the start there are fewer.</Documentation>
      </IntVectorProperty>
      <SondeFragment file="switch" name="RemoveDrift" label="Remove Drift" default="0"
                     help="Subtract the mean displacement of the valid pixels, such as the Sun's rotation or a jitter of the pointing. The field data Drift holds its velocity either way." />
      <PropertyGroup label="Frames">
        <Property name="FrameGap" />
        <Property name="AverageFrames" />
        <Property name="RemoveDrift" />
      </PropertyGroup>

      <SondeFragment file="scales" />
      <SondeFragment file="number" name="TimeInterval" label="Time Interval" default="0"
                     help="The time between the two frames of a pair. 0 takes it from the frames; if they have no times, Velocity equals Displacement." />
      <PropertyGroup label="Scales (to cm and s)">
        <Property name="LengthScale" />
        <Property name="TimeScale" />
        <Property name="TimeInterval" />
      </PropertyGroup>
      <SondeFragment file="backend" />

      <Hints>
        <ShowInMenu category="Sonde" />
      </Hints>
    </SourceProxy>
  </ProxyGroup>
</ServerManagerConfiguration>
