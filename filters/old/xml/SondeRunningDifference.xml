<ServerManagerConfiguration>
  <ProxyGroup name="filters">
    <SourceProxy name="SondeRunningDifference" label="Sonde Running Difference" class="vtkSondeRunningDifference">
      <Documentation short_help="Show what has changed between images."
                     long_help="The difference or the ratio between each image of a time series and an earlier one.">
        Gives Difference (later - earlier) or Ratio (later / earlier), and Valid, at the later
        frame's points. Frames are compared pixel by pixel, without alignment.
      </Documentation>
      <SondeFragment file="input" help="A time series of images, or the earlier of two images." />
      <SondeFragment file="frames" />
      <SondeFragment file="selector" name="Image" label="Image" default="Auto" none="Auto"
                     help="What to compare. Auto takes the active scalars, or else the first array. For AIA choose AIA171 or its like, which does not change with the exposure." />
      <IntVectorProperty name="Mode" label="Mode" command="SetMode" number_of_elements="1"
                         default_values="0">
        <EnumerationDomain name="enum">
          <Entry value="0" text="Running" />
          <Entry value="1" text="Base" />
          <Entry value="2" text="Ratio" />
          <Entry value="3" text="BaseRatio" />
        </EnumerationDomain>
        <Documentation>Running subtracts the step FrameGap before, and Ratio divides by it. Base and
        BaseRatio do the same with the step BaseFrame.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="BaseFrame" label="Base Frame" command="SetBaseFrame"
                         number_of_elements="1" default_values="0">
        <IntRangeDomain name="range" min="0" />
        <Documentation>The time step, counted from 0, with which Base and BaseRatio
        compare.</Documentation>
      </IntVectorProperty>

      <SondeFragment file="backend" />
      <Hints>
        <ShowInMenu category="Sonde" />
        <RepresentationType view="RenderView" type="Surface" />
      </Hints>
    </SourceProxy>
  </ProxyGroup>
</ServerManagerConfiguration>
