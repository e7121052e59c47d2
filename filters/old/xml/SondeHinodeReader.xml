<ServerManagerConfiguration>
  <ProxyGroup name="sources">
    <SourceProxy name="SondeHinodeReader" label="Sonde Hinode Reader"
                 class="vtkSondeHinodeReader">
      <Documentation short_help="Read a scan of the Hinode spectropolarimeter."
                     long_help="Read level-1 files of the Hinode spectropolarimeter as a Stokes cube.">
        Each file is one slit position. The cube is in counts, with x and y in arcsec from the
        centre of the Sun. Repeats of a raster are time steps. The cube records its wavelengths,
        noise, spectral profile, stray light, velocity zero and Mu, so Sonde Stokes Inversion
        takes it with no settings.
      </Documentation>
      <StringVectorProperty name="FileName" label="File Name" command="AddFileName"
                            clean_command="ClearFileNames" repeat_command="1"
                            number_of_elements="0" animateable="0" panel_visibility="never">
        <FileListDomain name="files" />
        <Documentation>The files of one scan or of its repeats, in any order.</Documentation>
      </StringVectorProperty>
      <IntVectorProperty name="WholeFolder" label="Whole Folder" command="SetWholeFolder"
                         number_of_elements="1" default_values="0">
        <BooleanDomain name="bool" />
        <Documentation>Also reads all other SP3D*.fits files in the same folder, so that one file
        opens its scan.</Documentation>
      </IntVectorProperty>
      <DoubleVectorProperty name="TimestepValues" information_only="1" repeatable="1">
        <TimeStepsInformationHelper />
        <Documentation>The start of each repeat of the raster, in seconds from the first.</Documentation>
      </DoubleVectorProperty>
      <Hints>
        <ReaderFactory extensions="fits fts" file_description="Hinode SP level 1" />
        <RepresentationType view="RenderView" type="Slice" />
      </Hints>
    </SourceProxy>
  </ProxyGroup>
</ServerManagerConfiguration>
