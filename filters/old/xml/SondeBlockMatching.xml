<ServerManagerConfiguration>
  <ProxyGroup name="filters">
    <SourceProxy name="SondeBlockMatching" label="Sonde Block Matching" class="vtkSondeBlockMatching">
      <Documentation short_help="Measure tissue motion between frames of RF."
                     long_help="Measure the displacement of tissue in a time series of ultrasound RF, or between two frames, by regularised block matching.">
        Compares each time step with an earlier one, so the first step has no result. Gives
        Displacement (in the unit of the coordinates), Velocity, Correlation and Valid at the
        centres of the earlier frame's blocks. Sonde Strain and Sonde Lagrangian Strain take it as
        it is.
      </Documentation>
      <SondeFragment file="input" help="A time series of RF images, or the earlier of two." />
      <SondeFragment file="frames" />
      <SondeFragment file="selector" name="Image" label="Image" default="Auto" none="Auto"
                     help="The RF. Auto takes the active scalars, or else the first array." />
      <IntVectorProperty name="AxialAxis" label="Axial Axis" command="SetAxialAxis"
                         number_of_elements="1" default_values="0">
        <EnumerationDomain name="enum">
          <Entry value="0" text="Auto" />
          <Entry value="1" text="X" />
          <Entry value="2" text="Y" />
          <Entry value="3" text="Z" />
        </EnumerationDomain>
        <Documentation>The image's axis along the beams. Auto reads the field data AxialAxis, or
        takes the axis with the finer spacing, or else the longer one.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="Preset" label="Preset" command="SetPreset"
                         number_of_elements="1" default_values="0">
        <EnumerationDomain name="enum">
          <Entry value="0" text="None" />
          <Entry value="1" text="Paper" />
        </EnumerationDomain>
        <Documentation>None uses the settings below, whose defaults suit most RF. Paper replaces
        them all with those of Meshram and Varghese, to reproduce their method; it is far less
        accurate.</Documentation>
      </IntVectorProperty>
      <SondeFragment file="matching_setting" name="MinimumCorrelation" label="Minimum Correlation" kind="Double"
                     count="1" default="0.7" panel="default"
                     help="A block whose Correlation is lower is not valid. Noise alone reaches about 0.6 with the default blocks." />
      <PropertyGroup label="Frames">
        <Property name="ImageArray" />
        <Property name="AxialAxis" />
        <Property name="FrameGap" />
        <Property name="Preset" />
        <Property name="MinimumCorrelation" />
      </PropertyGroup>

      <SondeFragment file="matching_setting" name="Upsampling" label="Upsampling" kind="Int"
                     count="2" default="2 1" panel="advanced"
                     help="The axial and the lateral factor, from 1 to 4." />
      <SondeFragment file="matching_setting" name="Levels" label="Levels" kind="Int"
                     count="1" default="3" panel="advanced"
                     help="How many levels are used, ending with the finest." />
      <SondeFragment file="matching_setting" name="EnvelopeLevels" label="Envelope Levels" kind="Int"
                     count="1" default="2" panel="advanced"
                     help="How many of the three levels, from the coarsest on, match the envelope in place of the RF." />
      <SondeFragment file="matching_setting" name="Decimation" label="Decimation" kind="Int"
                     count="6" default="8 1 4 1 1 1" panel="advanced"
                     help="Of the upsampled frames. Axial and lateral for each level, from coarse to fine." />
      <SondeFragment file="matching_setting" name="BlockRadius" label="Block Radius" kind="Int"
                     count="6" default="12 10 14 7 31 6" panel="default"
                     help="In the level's samples. Larger blocks give less noise and less detail. Axial and lateral for each level, from coarse to fine." />
      <SondeFragment file="matching_setting" name="SearchRadius" label="Search Radius" kind="Int"
                     count="6" default="0 0 15 4 15 4" panel="default"
                     help="In the level's samples, round the coarser level's result. 0 reaches a tenth of the depth and a twentieth of the width. Axial and lateral for each level, from coarse to fine." />
      <SondeFragment file="matching_setting" name="BlockPitch" label="Block Pitch" kind="Int"
                     count="6" default="12 10 14 8 24 6" panel="default"
                     help="From one block to the next, in the level's samples. Axial and lateral for each level, from coarse to fine." />
      <PropertyGroup label="Levels (axial, lateral)">
        <Property name="Upsampling" />
        <Property name="Levels" />
        <Property name="EnvelopeLevels" />
        <Property name="Decimation" />
        <Property name="BlockRadius" />
        <Property name="SearchRadius" />
        <Property name="BlockPitch" />
      </PropertyGroup>

      <SondeFragment file="matching_setting" name="Iterations" label="Iterations" kind="Int"
                     count="1" default="2" panel="advanced"
                     help="Of the Bayesian regulariser, at each level; 0 switches it off." />
      <SondeFragment file="matching_setting" name="StrainSigma" label="Strain Sigma" kind="Double"
                     count="2" default="0.07 0.07" panel="advanced"
                     help="The width of the regulariser's prior on the strain, for axial and for lateral motion." />
      <SondeFragment file="matching_setting" name="StrainLimit" label="Strain Limit" kind="Double"
                     count="1" default="0.15" panel="advanced"
                     help="A block is an outlier unless some neighbours differ from it by less than this strain." />
      <IntVectorProperty name="BlockScaling" label="Block Scaling" command="SetBlockScaling"
                         number_of_elements="1" default_values="2" panel_visibility="advanced">
        <EnumerationDomain name="enum">
          <Entry value="0" text="Off" />
          <Entry value="1" text="Stretch" />
          <Entry value="2" text="StretchAndShear" />
        </EnumerationDomain>
        <SondeFragment file="without_preset" />
        <Documentation>How each block is deformed by the strain that is known so
        far.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="PeakSource" label="Peak Source" command="SetPeakSource"
                         number_of_elements="1" default_values="0" panel_visibility="advanced">
        <EnumerationDomain name="enum">
          <Entry value="0" text="Correlation" />
          <Entry value="1" text="Posterior" />
        </EnumerationDomain>
        <SondeFragment file="without_preset" />
        <Documentation>What is interpolated round the regulariser's peak. Posterior locks the result
        to whole samples.</Documentation>
      </IntVectorProperty>
      <SondeFragment file="matching_setting" name="Refinements" label="Refinements" kind="Int"
                     count="1" default="3" panel="advanced"
                     help="How often the finest level is matched again, close to its result and with its own strain." />
      <PropertyGroup label="Regularisation and refinement">
        <Property name="Iterations" />
        <Property name="StrainSigma" />
        <Property name="StrainLimit" />
        <Property name="BlockScaling" />
        <Property name="PeakSource" />
        <Property name="Refinements" />
      </PropertyGroup>

      <SondeFragment file="backend" />

      <Hints>
        <ShowInMenu category="Sonde" />
      </Hints>
    </SourceProxy>
  </ProxyGroup>
</ServerManagerConfiguration>
